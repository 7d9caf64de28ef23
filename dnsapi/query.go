package dnsapi

import (
	"encoding/binary"

	"github.com/miekg/dns"
)

// The layout of a message, from RFC 1035 and RFC 6891.
const (
	headerSize   = 12
	flagsAt      = 2
	questionsAt  = 4
	answersAt    = 6
	authorityAt  = 8
	additionalAt = 10

	flagResponse         = 1 << 15
	flagsOpcode          = 15 << 11
	flagRecursionDesired = 1 << 8
	flagCheckingDisabled = 1 << 4
	flagsRcode           = 15

	maxLabelSize     = 63
	maxNameSize      = 255
	typeAndClassSize = 4
	optSize          = 11 // without options
	optionHeadSize   = 4
)

var wire = binary.BigEndian

// query is all that a reply depends on.
type query struct {
	id uint16
	// echoedFlags are those that the reply repeats.
	echoedFlags uint16
	// question is the name, type and class as they were asked, uncompressed.
	question []byte
	edns     bool
	dnssecOK bool
	udpSize  uint16
}

// name is the question's name in wire format.
func (q *query) name() []byte { return q.question[:len(q.question)-typeAndClassSize] }

func (q *query) qtype() uint16 { return wire.Uint16(q.question[len(q.name()):]) }

// scan reads the plain queries that real clients send, without allocating.
// It judges nothing: whatever it is unsure of is left to parse, which gives the
// same result for all that scan accepts. The header must be whole.
func scan(raw []byte) (q query, plain bool) {
	flags := wire.Uint16(raw[flagsAt:])
	// One read of four bytes covers the counts of both answer and authority records.
	if flags&flagsOpcode != 0 || wire.Uint16(raw[questionsAt:]) != 1 || wire.Uint32(raw[answersAt:]) != 0 {
		return q, false
	}
	body, size := raw[headerSize:], 0
	for size < len(body) && body[size] != 0 && body[size] <= maxLabelSize {
		size += 1 + int(body[size])
	}
	end := size + 1 + typeAndClassSize
	if end > len(body) || size >= maxNameSize || body[size] != 0 || wire.Uint16(body[end-2:]) != dns.ClassINET {
		return q, false
	}
	q = headerOf(raw)
	q.question = body[:end]
	switch wire.Uint16(raw[additionalAt:]) {
	case 0:
		return q, end == len(body)
	case 1:
		plain = q.scanOPT(body[end:])
	}
	return q, plain
}

// scanOPT accepts EDNS version 0 with only cookies and padding, which are ignored.
func (q *query) scanOPT(opt []byte) bool {
	const typeAt, sizeAt, rcodeAndVersionAt, flagsAt, lengthAt = 1, 3, 5, 7, 9
	const flagDNSSECOK = 0x80
	if len(opt) < optSize || opt[0] != 0 || wire.Uint16(opt[typeAt:]) != dns.TypeOPT ||
		wire.Uint16(opt[rcodeAndVersionAt:]) != 0 || int(wire.Uint16(opt[lengthAt:])) != len(opt)-optSize {
		return false
	}
	q.edns, q.udpSize, q.dnssecOK = true, wire.Uint16(opt[sizeAt:]), opt[flagsAt]&flagDNSSECOK != 0
	options := opt[optSize:]
	for len(options) >= optionHeadSize {
		code, end := wire.Uint16(options), optionHeadSize+int(wire.Uint16(options[2:]))
		if code != dns.EDNS0COOKIE && code != dns.EDNS0PADDING || end > len(options) {
			return false
		}
		options = options[end:]
	}
	return len(options) == 0
}

func headerOf(raw []byte) query {
	return query{id: wire.Uint16(raw), echoedFlags: wire.Uint16(raw[flagsAt:]) & (flagRecursionDesired | flagCheckingDisabled)}
}

// parse reads any message with a whole header. Unless rcode is success, the
// message cannot be answered, and q holds only as much as could be read.
func parse(raw []byte) (q query, rcode int) {
	q = headerOf(raw)
	var msg dns.Msg
	if msg.Unpack(raw) != nil {
		return q, dns.RcodeFormatError
	}
	opt := msg.IsEdns0()
	if opt != nil {
		q.edns, q.udpSize, q.dnssecOK = true, opt.UDPSize(), opt.Do()
	}
	if len(msg.Question) == 1 {
		if packed, err := (&dns.Msg{Question: msg.Question}).Pack(); err == nil {
			q.question = packed[headerSize:]
		}
	}
	switch {
	case msg.Opcode != dns.OpcodeQuery:
		return q, dns.RcodeNotImplemented
	case q.question == nil || countOPT(msg.Extra) > 1:
		return q, dns.RcodeFormatError
	case opt != nil && opt.Version() != 0:
		return q, dns.RcodeBadVers
	case msg.Question[0].Qclass != dns.ClassINET && msg.Question[0].Qclass != dns.ClassANY:
		return q, dns.RcodeRefused
	}
	return q, dns.RcodeSuccess
}

func countOPT(records []dns.RR) int {
	n := 0
	for _, rr := range records {
		if rr.Header().Rrtype == dns.TypeOPT {
			n++
		}
	}
	return n
}
