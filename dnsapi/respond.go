package dnsapi

import (
	"math/rand/v2"
	"net/netip"

	"github.com/miekg/dns"
)

const (
	// safeUDPSize crosses any network in one piece.
	safeUDPSize = 1232
	// loopbackUDPSize is the largest datagram. HAProxy never retries over TCP, so
	// a local client gets all that it says it can take.
	loopbackUDPSize = 65507
	// maxQuerySize is what every client is told that it may send.
	maxQuerySize = safeUDPSize
)

// responder turns queries into replies. It belongs to one goroutine, and
// allocates nothing for a plain query whose answer is kept.
type responder struct {
	server *Server
	tcp    bool
	random *rand.Rand
	key    []byte
	order  []slot
}

func (s *Server) newResponder(tcp bool) *responder {
	return &responder{server: s, tcp: tcp, random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
}

// respond writes the reply to raw over buf. It is empty if none is due.
func (r *responder) respond(buf, raw []byte, client netip.Addr) []byte {
	if len(raw) < headerSize || wire.Uint16(raw[flagsAt:])&flagResponse != 0 {
		return buf[:0]
	}
	q, plain := scan(raw)
	rcode := dns.RcodeSuccess
	if !plain {
		q, rcode = parse(raw)
	}
	z := r.server.zone.Load()
	if !z.allows(client) {
		rcode = dns.RcodeRefused
	}
	if rcode != dns.RcodeSuccess {
		return rejection(buf, raw, &q, rcode)
	}
	answer := r.answer(z, &q, r.room(&q, client))
	if answer == nil {
		return rejection(buf, raw, &q, dns.RcodeServerFailure)
	}
	return r.reply(buf, &q, answer)
}

// room is the most that the reply may take, not counting its OPT record.
func (r *responder) room(q *query, client netip.Addr) int {
	size := max(int(q.udpSize), dns.MinMsgSize)
	switch {
	case r.tcp:
		size = dns.MaxMsgSize
	case client.IsLoopback():
		size = min(size, loopbackUDPSize)
	default:
		size = min(size, safeUDPSize)
	}
	if q.edns {
		size -= optSize
	}
	return size
}

// answer returns the kept answer, or builds one. It is nil if that failed.
func (r *responder) answer(z *zone, q *query, room int) *packed {
	r.key = appendLower(r.key[:0], q.name())
	r.key = wire.AppendUint16(wire.AppendUint16(r.key, q.qtype()), uint16(room))
	if answer := z.cache.get(r.key); answer != nil {
		return answer
	}
	answer := z.build(r.key[:len(q.name())], q.qtype(), room)
	if answer != nil {
		z.cache.put(r.key, answer)
	}
	return answer
}

// appendLower appends a wire-format name in lower case. No label is long enough
// for its length to look like a letter.
func appendLower(dst, name []byte) []byte {
	dst = append(dst, name...)
	added := dst[len(dst)-len(name):]
	for i, c := range added {
		added[i] = lowerCase[c]
	}
	return dst
}

// lowerCase is a table because a branch is mispredicted on mixed-case questions.
var lowerCase = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
	}
	copy(table['A':], table['a':'z'+1])
	return table
}()
