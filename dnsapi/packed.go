package dnsapi

import (
	"bytes"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/internal/catalog"
)

// minRecordSize is a pointer to the question, the fixed fields and a byte of data.
const minRecordSize = 13

// packed is a whole reply but for its id and OPT record. It is never modified.
type packed struct {
	message []byte
	// slots locate the answer records, if their order is to be drawn.
	slots   []slot
	version catalog.Version
}

// slot is one answer record within a message.
type slot struct {
	start, end uint16
	share
}

// build packs the answer to a question, whose name is in wire format and lower
// case. It returns nil if that fails, which would be a bug and is logged once.
func (z *zone) build(wireName []byte, qtype uint16, room int) (answer *packed) {
	var err error
	defer func() {
		if panicked := recover(); panicked != nil || err != nil {
			answer = nil
			z.logFailure.Do(func() {
				z.Log.Error("a DNS answer could not be built, and SERVFAIL was sent; please report this",
					"question", wireName, "type", dns.Type(qtype), "err", err, "panic", panicked)
			})
		}
	}()
	name, _, err := dns.UnpackDomainName(wireName, 0)
	if err != nil {
		return nil
	}
	q := dns.Question{Name: name, Qtype: qtype, Qclass: dns.ClassINET}
	answer, err = z.resolve(inquiry{q, room}).packWithin(q, room)
	return answer
}

// packWithin packs as many records as fit, each with its address, and sets TC
// if that is not all of them. Compression makes a record's size depend on the
// others, but not by much, so each try predicts the next.
func (r result) packWithin(q dns.Question, room int) (best *packed, _ error) {
	const firstTry = 16
	// The most records known to fit, and the fewest known not to.
	fits, tooMany := -1, len(r.records)+1
	for n := min(len(r.records), firstTry); fits+1 < tooMany; {
		answer, err := r.pack(q, n)
		if err != nil {
			return nil, err
		}
		if len(answer.message) <= room || n == 0 {
			fits, best = n, answer
		} else {
			tooMany = n
		}
		predicted := n * room / len(answer.message)
		n = min(max(predicted, fits+1), tooMany-1)
	}
	return best, nil
}

// pack packs the first n records. Msg.Pack would let later names point into
// them, and they could then not be reordered. Here an answer record points only
// to the question, and the later sections only into themselves.
func (r result) pack(q dns.Question, n int) (*packed, error) {
	head := dns.Msg{Question: []dns.Question{q}}
	head.Response, head.Rcode, head.Truncated = true, r.rcode, n < len(r.records)
	head.Authoritative = r.rcode == dns.RcodeSuccess || r.rcode == dns.RcodeNameError
	var p packer
	p.message, p.err = head.PackBuffer(make([]byte, dns.MinMsgSize))
	answer := &packed{version: r.version}
	if r.weighted {
		answer.slots = make([]slot, 0, n)
	}

	p.names = map[string]int{q.Name: headerSize}
	for _, record := range r.records[:n] {
		start := len(p.message)
		p.add(answersAt, record.rr)
		if r.weighted {
			answer.slots = append(answer.slots, slot{uint16(start), uint16(len(p.message)), record.share})
		}
	}
	clear(p.names)
	if r.soa != nil {
		p.add(authorityAt, r.soa)
	}
	given := map[string]bool{}
	for _, record := range r.records[:n] {
		if record.address != nil && !given[record.address.Header().Name] {
			given[record.address.Header().Name] = true
			p.add(additionalAt, record.address)
		}
	}
	answer.message = bytes.Clone(p.message)
	return answer, p.err
}

// packer appends records to a message, and remembers the first error.
type packer struct {
	message []byte
	names   map[string]int // where each name that may be pointed to starts
	err     error
}

// add appends a record, and counts it in the header at countAt.
func (p *packer) add(countAt int, rr dns.RR) {
	if p.err != nil {
		return
	}
	start := len(p.message)
	p.message = append(p.message, make([]byte, dns.Len(rr)+1)...)
	var end int
	if end, p.err = dns.PackRR(rr, p.message, start, p.names, true); p.err == nil {
		p.message = p.message[:end]
		wire.PutUint16(p.message[countAt:], wire.Uint16(p.message[countAt:])+1)
	}
}
