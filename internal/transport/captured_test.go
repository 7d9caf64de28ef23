package transport

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// captured is a line of testdata/v1.jsonl: what one real agent sent to another
// in the first version of the protocol. Every later version must read it, so
// Bytes never changes. Means is the packet without its zero fields, under Go's names.
type captured struct {
	// Via is datagram, pieces, echo or stream. A stream's bytes are those inside TLS.
	Via   string
	Bytes [][]byte
	Means json.RawMessage
}

// The captured cluster had this key, and the name "default".
var capturedKey = []byte("\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f")

const capturedIdentity = "e45fed5779e478082569ffbb14626a4a788476ae3ab77cf10c1c87ad06979a27"

// reader is a handler that passes on each packet as JSON, and each refusal as text.
type reader struct{ end }

func (r reader) Rejected(_ netip.Addr, err error) { r.heard <- fmt.Sprintf("%q", err) }

func (r reader) Packet(_ swim.Route, p *node.Packet) {
	text, _ := json.Marshal(p) // a failure shows as a difference
	r.heard <- string(text)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMessagesOfTheFirstVersionAreStillRead(t *testing.T) {
	const patience = 30 * time.Second
	transport := must(Listen(Config{Bind: netip.MustParseAddrPort("127.0.0.1:0"), Cluster: "default", Keys: [][]byte{capturedKey}, MaxDatagram: wire.DefaultDatagram}))
	r := reader{end{heard: make(chan string, 16)}}
	transport.Start(r)
	defer transport.Close()
	addr := fmt.Sprint("127.0.0.1:", transport.Port())
	udp, stream := must(net.Dial("udp", addr)), must(tls.Dial("tcp", addr, transport.credentials.Load().streaming))
	defer udp.Close()
	defer stream.Close()
	if identity := fmt.Sprintf("%x", stream.ConnectionState().PeerCertificates[0].PublicKey); identity != capturedIdentity {
		t.Errorf("streams prove the identity %s, which earlier versions refuse", identity)
	}

	lines := slices.Collect(bytes.Lines(must(os.ReadFile("testdata/v1.jsonl"))))
	if len(lines) != 59 {
		t.Fatalf("there are %d messages; add a file for a new version, and leave this one", len(lines))
	}
	for i, line := range lines {
		var message captured
		must(0, json.Unmarshal(line, &message))
		conn := udp
		if message.Via == "stream" {
			conn = stream
		}
		for _, part := range message.Bytes {
			must(conn.Write(part))
		}
		if message.Via == "echo" {
			must(0, udp.SetReadDeadline(time.Now().Add(patience)))
			must(udp.Read(make([]byte, largestDatagram))) // the reply
			continue
		}
		select {
		case got := <-r.heard:
			if !reflect.DeepEqual(meaning([]byte(got)), meaning(message.Means)) {
				t.Errorf("line %d reads as\n%s\nand not\n%s", i+1, got, message.Means)
			}
		case <-time.After(patience):
			t.Fatalf("line %d was never delivered", i+1)
		}
	}
}

func meaning(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return withoutZeros(value)
}

// withoutZeros drops zero fields, which is what those of a later version are in an old packet.
func withoutZeros(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = withoutZeros(v[i])
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool {
			return slices.Contains([]string{"null", "0", "false", `""`, "[]", "{}"}, string(must(json.Marshal(withoutZeros(field)))))
		})
	}
	return value
}
