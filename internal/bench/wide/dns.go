//go:build linux

package wide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/miekg/dns"
)

const domain = ".swim.internal."

// resolver asks on one connection.
type resolver struct {
	*site
	conn *dns.Conn
	over string
}

func (s *site) newResolver(over, network string) (resolver, error) {
	conn, err := dns.Dial(network, s.agent.self.DNS)
	if err == nil {
		conn.UDPSize = dns.MaxMsgSize
		s.closers = append(s.closers, func() { conn.Close() })
	}
	return resolver{s, conn, over}, err
}

// ask expects records, unless it expects an error code.
func (r resolver) ask(name string, qtype uint16, rcode int) error {
	query := new(dns.Msg).SetQuestion(name, qtype).SetEdns0(1232, false)
	if err := cmp.Or(r.conn.SetDeadline(time.Now().Add(time.Minute)), r.conn.WriteMsg(query)); err != nil {
		return err
	}
	var header dns.Header
	if _, err := r.conn.ReadMsgHeader(&header); err != nil {
		return err
	}
	if got := int(header.Bits & 0xF); got != rcode || rcode == dns.RcodeSuccess && header.Ancount == 0 {
		return fmt.Errorf("%s was answered %s, with %d records", name, dns.RcodeToString[got], header.Ancount)
	}
	return nil
}

// query takes placeholders in the name.
func (r resolver) query(qtype uint16, name string, rcode int) operation {
	return operation{name: fmt.Sprintf("DNS over %s: %s `%s`", r.over, dns.Type(qtype), name), run: func() error {
		return r.ask(r.placeholders().Replace(name)+domain, qtype, rcode)
	}}
}

// everyday is what is timed on both listeners.
func (r resolver) everyday() []operation {
	return []operation{
		r.query(dns.TypeSRV, "_SERVICE._tcp", dns.RcodeSuccess),
		r.query(dns.TypeA, "MEMBER.node", dns.RcodeSuccess),
		r.query(dns.TypeSRV, "_"+everywhere+"._tcp", dns.RcodeSuccess),
		r.afterChange(r.query(dns.TypeSRV, "_"+everywhere+"._tcp", dns.RcodeSuccess)),
		r.afterChange(r.query(dns.TypeA, everywhere+".service", dns.RcodeSuccess)),
		r.afterChange(r.query(dns.TypeSRV, "_swimd._tcp", dns.RcodeSuccess)),
	}
}

func queriesOverTCP(s *site) ([]operation, error) {
	r, err := s.newResolver("TCP", "tcp")
	return r.everyday(), err
}

func queriesOverUDP(s *site) ([]operation, error) {
	r, err := s.newResolver("UDP", "udp")
	reverse := operation{name: "DNS over UDP: PTR of a member", run: func() error {
		name, err := dns.ReverseAddr(s.member().Addr.Addr().String())
		return cmp.Or(err, r.ask(name, dns.TypePTR, dns.RcodeSuccess))
	}}
	return append(r.everyday(),
		r.query(dns.TypeTXT, "MEMBER.node", dns.RcodeSuccess),
		r.query(dns.TypeSRV, "_absent-PORT._tcp", dns.RcodeNameError),
		r.query(dns.TypeA, "absent-PORT.node", dns.RcodeNameError),
		r.query(dns.TypeA, "absent-PORT."+everywhere+".service", dns.RcodeNameError),
		reverse,
		s.afterChange(reverse),
	), err
}
