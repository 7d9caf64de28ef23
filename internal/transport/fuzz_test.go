package transport

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/netip"
	"os"
	"testing"
	"testing/iotest"

	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

// tally is a handler that counts what it is given.
type tally struct {
	Handler
	packets, rejected int
}

func (c *tally) Packet(swim.Route, *node.Packet) { c.packets++ }
func (c *tally) Rejected(netip.Addr, error)      { c.rejected++ }

// FuzzFrames takes each input as all that a member writes to a stream. Every
// whole frame is delivered or reported, however the bytes are cut up on the way.
func FuzzFrames(f *testing.F) {
	for line := range bytes.Lines(must(os.ReadFile("testdata/v1.jsonl"))) {
		var message captured
		if must(0, json.Unmarshal(line, &message)); message.Via == "stream" {
			f.Add(bytes.Repeat(bytes.Join(message.Bytes, nil), 2))
		}
	}
	for _, size := range []uint32{0, wire.MaxPacket, wire.MaxPacket + 1, math.MaxUint32} {
		f.Add(binary.BigEndian.AppendUint32(nil, size))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, wire.MaxPacket+4<<20+1000*len(data))
		var heard tally
		transport, in := &Transport{handler: &heard}, bytes.NewReader(data)
		frames, read := 0, 0
		for transport.readFrame(iotest.HalfReader(in), swim.Route{}) {
			frames, read = frames+1, read+frameHeader+int(binary.BigEndian.Uint32(data[read:]))
			if at := len(data) - in.Len(); at != read || heard.packets+heard.rejected != frames {
				t.Fatalf("frame %d ends at %d, and reading stands at %d with %+v", frames, read, at, heard)
			}
		}
		if rest := data[read:]; len(rest) >= frameHeader {
			switch size := binary.BigEndian.Uint32(rest); {
			case size > wire.MaxPacket:
				frames++ // it is reported, and ends the stream
			case int(size) <= len(rest)-frameHeader:
				t.Fatalf("the whole frame at %d was not read", read)
			}
		}
		if heard.packets+heard.rejected != frames {
			t.Fatalf("%d frames gave %+v", frames, heard)
		}
	})
}

// FuzzEchoes makes an echo of any size that another agent's doctor may ask for,
// and receives one with any content, questions included.
// The transport has no socket, so nothing is sent.
func FuzzEchoes(f *testing.F) {
	for _, size := range []int{0, wire.DefaultDatagram, math.MaxInt, math.MinInt} {
		f.Add(size, []byte("\x00any mark and padding"))
	}
	f.Add(0, []byte("\x02any mark\x00\x02hi and room for the answer"))
	f.Add(0, []byte("\x03any mark\x00\x02hi"))
	credentials := must(newCredentials([][]byte{capturedKey}, "default"))
	f.Fuzz(func(t *testing.T, size int, plain []byte) {
		fuzztest.BoundAllocation(t, 4<<20+1000*len(plain))
		transport := &Transport{datagrams: make(chan outgoing, 1)}
		transport.credentials.Store(credentials)
		transport.AnswerQuestions(func(_ context.Context, request []byte) []byte { return bytes.Repeat(request, 2) })
		receive := func(datagram []byte) (isEcho bool) {
			isEcho = transport.receiveEcho(netip.AddrPort{}, datagram)
			if len(transport.datagrams) > 0 {
				if reply := bytes.Join((<-transport.datagrams).sealed, nil); len(reply) > len(datagram) {
					t.Fatalf("%d bytes were answered with %d", len(datagram), len(reply))
				}
			}
			return isEcho
		}
		transport.sendEcho(netip.AddrPort{}, echoRequest, 1, size)
		if sent := (<-transport.datagrams).sealed; len(sent) != 1 || !receive(sent[0]) || !transport.Heard(1) {
			t.Fatalf("an echo of %d bytes, in %d datagrams, is not heard", size, len(sent))
		}
		if receive(plain) {
			t.Fatalf("took %x, which nobody sealed, for an echo", plain)
		}
		for _, datagram := range credentials.echoes.Seal(plain, largestDatagram) {
			receive(datagram)
		}
	})
}
