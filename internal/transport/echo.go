package transport

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/wire"
)

// An echo tests a UDP path apart from the protocol. It is a kind, a mark, and padding.
const (
	echoRequest byte = iota
	echoReply
	echoQuestion
	echoAnswer

	echoHeader = 1 + 8
	echoTries  = 10
	echoWait   = 100 * time.Millisecond
	keptMarks  = 256
)

// Echo is the outcome of testing a UDP path.
type Echo struct {
	// Mark lets the other end say, by Heard, whether a request arrived whose reply did not.
	Mark     uint64 `cbor:"1,keyasint"`
	Answered bool   `cbor:"2,keyasint"`
}

// marks are those of the latest echoes received, requests and replies alike.
type marks struct {
	mu     sync.Mutex
	latest []uint64
}

// Echo sends datagrams of this size until one is answered, for a second at most.
func (t *Transport) Echo(ctx context.Context, addr netip.AddrPort, size int) Echo {
	echo := Echo{Mark: rand.Uint64()}
	for try := 0; try < echoTries && !echo.Answered && ctx.Err() == nil; try++ {
		t.sendEcho(addr, echoRequest, echo.Mark, size)
		time.Sleep(echoWait)
		echo.Answered = t.Heard(echo.Mark)
	}
	return echo
}

// Heard reports whether an echo with this mark has arrived lately.
func (t *Transport) Heard(mark uint64) bool {
	t.marks.mu.Lock()
	defer t.marks.mu.Unlock()
	return slices.Contains(t.marks.latest, mark)
}

func (t *Transport) sendEcho(to netip.AddrPort, kind byte, mark uint64, size int) {
	const least = wire.SealOverhead + echoHeader
	t.sealEcho(to, kind, mark, make([]byte, min(max(size, least), largestDatagram)-least))
}

func (t *Transport) sealEcho(to netip.AddrPort, kind byte, mark uint64, rest []byte) {
	plain := append(binary.BigEndian.AppendUint64([]byte{kind}, mark), rest...)
	t.queue(outgoing{to: to, sealed: t.credentials.Load().echoes.Seal(plain, largestDatagram)})
}

// receiveEcho reports whether a datagram was an echo. A reply is never larger than its request.
func (t *Transport) receiveEcho(from netip.AddrPort, datagram []byte) bool {
	plain, _ := t.credentials.Load().echoes.Open(datagram, new(wire.Pieces))
	if len(plain) < echoHeader {
		return false
	}
	kind, mark := plain[0], binary.BigEndian.Uint64(plain[1:])
	if kind == echoQuestion || kind == echoAnswer {
		t.receiveMessage(from, kind, mark, plain)
		return true
	}
	t.marks.mu.Lock()
	t.marks.latest = append(t.marks.latest[max(len(t.marks.latest)-keptMarks+1, 0):], mark)
	t.marks.mu.Unlock()
	if kind == echoRequest {
		t.sendEcho(from, echoReply, mark, 0)
	}
	return true
}
