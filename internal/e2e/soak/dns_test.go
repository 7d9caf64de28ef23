//go:build e2e

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/miekg/dns"
)

// anchor names the service that a steady member alone has, from start to end.
func anchor(m *member) string  { return fmt.Sprint("anchor", m.index) }
func anchorPort(m *member) int { return 100 + m.index }

// query wants an answer at the first try, whatever the faults. Only another member's anchor may be missing from it.
func (s *soak) query(m *member, random *rand.Rand) error {
	subject := pick(random, []*member{m, pick(random, s.steady())})
	got, err := m.lookUp(s.ctx, pick(random, []string{"udp", "udp", "udp", "tcp"}), anchor(subject))
	if want := []string{target(subject, anchorPort(subject))}; err == nil && !slices.Equal(got, want) && (subject == m || len(got) > 0) {
		err = fmt.Errorf("DNS answers %q for %s, not %q", got, anchor(subject), want)
	}
	s.count("DNS queries", 1)
	return m.blame(err)
}

// checkAnswers compares DNS with the registrations that were acknowledged.
func (s *soak) checkAnswers(ctx context.Context, m *member) error {
	var want []string
	for _, owner := range s.members {
		for id, port := range owner.written.ports {
			if id != anchor(owner) {
				want = append(want, target(owner, port))
			}
		}
	}
	slices.Sort(want)
	got, err := m.lookUp(ctx, "tcp", service)
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("DNS answers\n%q, not\n%q", got, want)
	}
	return err
}

func target(m *member, port int) string {
	return fmt.Sprintf("%s.node.swim.internal.:%d", m.spec.Name, port)
}

// lookUp returns a service's SRV targets, sorted.
func (m *member) lookUp(ctx context.Context, network, name string) (targets []string, _ error) {
	resolver := dns.Client{Net: network, Timeout: patience}
	var conn *dns.Conn
	if err := m.host.Do(func() (err error) {
		conn, err = resolver.DialContext(ctx, "127.0.0.1:7953")
		return err
	}); err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, _, err := resolver.ExchangeWithConnContext(ctx, new(dns.Msg).SetQuestion("_"+name+"._tcp.swim.internal.", dns.TypeSRV), conn)
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", name, err)
	}
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("DNS answers %s for %s", dns.RcodeToString[reply.Rcode], name)
	}
	for _, record := range reply.Answer {
		if srv, ok := record.(*dns.SRV); ok {
			targets = append(targets, fmt.Sprint(srv.Target, ":", srv.Port))
		}
	}
	slices.Sort(targets)
	return targets, nil
}
