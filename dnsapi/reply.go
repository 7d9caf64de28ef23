package dnsapi

import (
	"github.com/miekg/dns"
)

// reply copies a packed answer, and makes it the answer to q.
func (r *responder) reply(buf []byte, q *query, answer *packed) []byte {
	buf = append(buf[:0], answer.message...)
	copy(buf[headerSize:], q.question)
	if len(answer.slots) > 1 {
		r.order = append(r.order[:0], answer.slots...)
		drawOrder(r.order, r.random)
		records := buf[answer.slots[0].start:]
		for _, s := range r.order {
			records = records[copy(records, answer.message[s.start:s.end]):]
		}
	}
	return finish(buf, q, dns.RcodeSuccess)
}

// rejection is a reply with no records, and the question if it could be read.
func rejection(buf, raw []byte, q *query, rcode int) []byte {
	var header [headerSize]byte
	wire.PutUint16(header[flagsAt:], flagResponse|wire.Uint16(raw[flagsAt:])&flagsOpcode|uint16(rcode&flagsRcode))
	if q.question != nil {
		wire.PutUint16(header[questionsAt:], 1)
	}
	return finish(append(append(buf[:0], header[:]...), q.question...), q, rcode)
}

// finish is the last step of every reply: the asker's id, flags and EDNS.
func finish(reply []byte, q *query, rcode int) []byte {
	wire.PutUint16(reply, q.id)
	wire.PutUint16(reply[flagsAt:], wire.Uint16(reply[flagsAt:])|q.echoedFlags)
	if !q.edns {
		return reply
	}
	wire.PutUint16(reply[additionalAt:], wire.Uint16(reply[additionalAt:])+1)
	switch {
	case rcode == dns.RcodeBadVers:
		return append(reply, packOPT(rcode, q.dnssecOK)...)
	case q.dnssecOK:
		return append(reply, dnssecOPT...)
	}
	return append(reply, plainOPT...)
}

var plainOPT, dnssecOPT = packOPT(dns.RcodeSuccess, false), packOPT(dns.RcodeSuccess, true)

func packOPT(rcode int, dnssecOK bool) []byte {
	msg := dns.Msg{MsgHdr: dns.MsgHdr{Rcode: rcode}}
	packed, _ := msg.SetEdns0(maxQuerySize, dnssecOK).Pack() // a bare OPT record always packs
	return packed[headerSize:]
}
