//go:build e2e && linux

package upgrade

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/transport"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %s, want %s", what, must(json.Marshal(got)), must(json.Marshal(want)))
	}
}

// redate makes a segment of the first format as if written now, so that retention never takes its events.
func redate(path string) { backdate(path, 0) }

func backdate(path string, age time.Duration) {
	const header = 24 // checksum, length, position, time
	data := must(os.ReadFile(path))
	for rest := data; len(bytes.Trim(rest, "\x00")) > 0; { // a run that was killed leaves the zeros that it had reserved
		frame := rest[:header+binary.BigEndian.Uint32(rest[4:])]
		binary.BigEndian.PutUint64(frame[16:], uint64(time.Now().Add(-age).UnixNano()))
		binary.BigEndian.PutUint32(frame, crc32.Checksum(frame[4:], crc32.MakeTable(crc32.Castagnoli)))
		rest = rest[len(frame):]
	}
	must(0, os.WriteFile(path, data, 0o600))
}

// readToEnd returns the events and gaps before the first on the topic "end".
func readToEnd(t *testing.T, a *testbed.Agent, since string) (lines []api.Line) {
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	_ = a.Follow(ctx, client.FeedFilter{Kinds: []string{"event"}, Since: since}, func(e api.Line) error { // lines tells of any failure
		if e.Topic == "end" {
			return io.EOF
		}
		lines = append(lines, e)
		return nil
	}, nil)
	return lines
}

// startOld starts web-1 from the folder that it left, and db-1 afresh at the address it had. Neither has a seed.
func startOld(t *testing.T) (web, db *testbed.Agent) {
	dir, network := t.TempDir(), must(testbed.New(2))
	t.Cleanup(network.Close)
	must(0, os.CopyFS(filepath.Join(dir, "web-1"), os.DirFS("testdata/v1/folder")))
	redate(filepath.Join(dir, "web-1/events-default/0000000000000002.log"))
	start := func(h *testbed.Host, name string) *testbed.Agent {
		return must(h.StartAgent(t.Context(), testbed.AgentSpec{Command: []string{agenttest.Binary(t)}, Name: name, Dir: filepath.Join(dir, name)}))
	}
	db, web = start(network.Hosts[1], "db-1"), start(network.Hosts[0], "web-1")
	agenttest.Eventually(t, func() error {
		_, err := db.Member(t.Context(), "web-1") // by the saved peers alone
		return err
	})
	return web, db
}

func TestAFolderOfTheFirstVersionKeepsTheMemberAndItsServices(t *testing.T) {
	web, _ := startOld(t)
	self := must(web.Self(t.Context()))
	equal(t, "the generation", self.Generation, 2)
	equal(t, "the tags", self.Tags, map[string]string{"zone": "a"})
	equal(t, "the drain", self.DrainReason, "upgrade")
	equal(t, "the clock went on", self.Lamport > 25, true)
	equal(t, "damaged files", must(filepath.Glob(filepath.Join(web.Dir, "*damaged*"))), nil)
	equal(t, "the token", must(os.ReadFile(filepath.Join(web.Dir, "token"))), must(os.ReadFile("testdata/v1/folder/token")))

	instances := must(web.LocalInstances(t.Context()))
	if len(instances) != 3 {
		t.Fatalf("the instances are %+v", instances)
	}
	equal(t, "admin's check", instances[0].Check, &api.Check{
		HTTP: "/health", Interval: api.Duration(7 * time.Second), Timeout: api.Duration(2 * time.Second), Rise: 2, Fall: 4, TLSSkipVerify: true,
	})
	equal(t, "web-a", instances[1].Registration, api.Registration{
		Name: "web", Port: 8080, Protocol: "udp", Address: "fd00::80", Tags: []string{"v2"}, Meta: map[string]string{"city": "Zürich"}, Weight: new(7), Priority: 3,
	})
	equal(t, "worker's lease", instances[2].Check.TTL, api.Duration(time.Hour))
}

func TestAFolderOfTheFirstVersionKeepsItsEventsCursorsAndIdempotencyKeys(t *testing.T) {
	web, db := startOld(t)
	read := func(a *testbed.Agent, since string) (seen []string) {
		for _, e := range readToEnd(t, a, since) {
			seen = append(seen, fmt.Sprintf("%s %s %d %s %s %q", e.ID, e.Origin, e.Lamport, e.Topic, e.Key, e.Bytes()))
		}
		return seen
	}
	repeat := must(web.Publish(t.Context(), "deploy", []byte("v1"), client.PublishOptions{Key: "web", IdempotencyKey: "once"}))
	equal(t, "a repeated publish", repeat, api.Receipt{ID: "51b160314d2d4854-1", Origin: "web-1", Seq: 1, Lamport: 9, Count: 1, Repeat: true})
	must(web.Publish(t.Context(), "end", nil, client.PublishOptions{}))
	want := []string{
		`51b160314d2d4854-1 web-1 9 deploy web "v1"`,
		`6674b825f0d29ff8-1 db-1 10 orders a "first"`,
		`6674b825f0d29ff8-2 db-1 11 orders b "\xff\x00"`,
	}
	equal(t, "its own events", read(web, api.Oldest), want)
	equal(t, "after an old cursor", read(web, "ef103b673fd2be1e5-2"), want[2:])
	equal(t, "those that the peer fetched", read(db, api.Oldest), want)
}

// Replies hold clocks and random marks, so only their fields and types are compared.
func TestCallsOfTheFirstVersionAreAnsweredInTheSameForm(t *testing.T) {
	web, db := startOld(t)
	key := must(base64.StdEncoding.DecodeString(testbed.Key))
	var caller *transport.Transport
	must(0, db.Host.Do(func() (err error) {
		caller, err = transport.Listen(transport.Config{Bind: netip.AddrPortFrom(db.Host.Addr, 0), Cluster: "default", Keys: [][]byte{key}})
		return err
	}))
	defer caller.Close()
	for line := range bytes.Lines(must(os.ReadFile("testdata/v1/calls.jsonl"))) {
		var call struct{ Bytes [2][]byte } // the request and its reply
		must(0, json.Unmarshal(line, &call))
		var request struct {
			To string `cbor:"2,keyasint"`
		}
		must(0, cbor.Unmarshal(call.Bytes[0], &request))
		to, reply := web, []byte(nil)
		if request.To == db.Name {
			to = db
		}
		must(0, db.Host.Do(func() (err error) {
			reply, err = caller.Call(t.Context(), netip.AddrPortFrom(to.Host.Addr, 7950), call.Bytes[0])
			return err
		}))
		var got, want any
		must(0, cbor.Unmarshal(reply, &got))
		must(0, cbor.Unmarshal(call.Bytes[1], &want))
		if !hasFormOf(got, want) {
			t.Errorf("%q is answered with %v, and was with %v", call.Bytes[0], got, want)
		}
	}
}

func hasFormOf(got, want any) bool {
	fields, _ := got.(map[any]any)
	wanted, _ := want.(map[any]any)
	for key, value := range wanted {
		if !hasFormOf(fields[key], value) {
			return false
		}
	}
	return reflect.TypeOf(got) == reflect.TypeOf(want)
}
