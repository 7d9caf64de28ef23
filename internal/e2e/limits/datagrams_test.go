//go:build e2e && linux

package limits

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// tap stands at an agent's advertised address, and keeps the datagrams that it passes between that agent and one other.
type tap struct {
	conn *net.UDPConn
	mu   sync.Mutex
	kept [][]byte
}

func startTapped(t *testing.T, a *agenttest.Agent) *tap {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	a.Start().Stop(os.Interrupt) // to pick its ports
	bound := a.Addr
	a.Args = append(a.Args, "--advertise", conn.LocalAddr().String(), "--bind", bound)
	tap := &tap{conn: conn}
	go tap.relay(netip.MustParseAddrPort(bound))
	a.Start().Addr = bound
	return tap
}

func (t *tap) relay(agent netip.AddrPort) {
	var other netip.AddrPort
	for buf := make([]byte, 64<<10); ; {
		n, from, err := t.conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.kept = append(t.kept, bytes.Clone(buf[:n]))
		t.mu.Unlock()
		to := other
		if from != agent {
			other, to = from, agent
		}
		_, _ = t.conn.WriteToUDPAddrPort(buf[:n], to) // gossip expects loss
	}
}

func (t *tap) datagrams() [][]byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kept)
}

// spray sends datagrams to the agent from a port of its own, and waits until it has read them.
func (p *pair) spray(datagrams [][]byte) {
	conn, err := net.Dial("udp", p.Addr)
	p.must(err)
	defer conn.Close()
	for burst := range slices.Chunk(datagrams, 50) { // so that its socket's buffer drops none
		want := p.Self().BytesReceived
		for _, datagram := range burst {
			n, err := conn.Write(datagram)
			p.must(err)
			want += uint64(n)
		}
		agenttest.Eventually(p.t, func() error {
			if got := p.Self().BytesReceived; got < want {
				return fmt.Errorf("the agent has read %d bytes of %d", got, want)
			}
			return nil
		})
	}
}

func TestReplayedAndTruncatedDatagramsChangeNothing(t *testing.T) {
	a := agenttest.New(t, "subject")
	taps := []*tap{startTapped(t, a)}
	peer := agenttest.New(t, "peer").Joining(a)
	taps = append(taps, startTapped(t, peer))
	p := watch(t, a, peer, 32*mib)
	publish := func(topic string, size int) {
		_, err := peer.Client.Publish(t.Context(), topic, []byte(text(size)), client.PublishOptions{Acks: 2})
		p.must(err)
	}

	// A past that it would be wrong to return to: an earlier run, which served "old" and left.
	peer.Register("old", api.Registration{Port: 80})
	p.WaitHealthy("old", 1)
	publish("small", 1)
	publish("large", 20_000)
	p.must(peer.Client.Deregister(t.Context(), "old"))
	peer.Stop(os.Interrupt)
	p.WaitMember("peer", api.Left)
	bound := peer.Addr
	peer.Start().Addr = bound
	p.WaitMember("peer", api.Alive)
	peer.WaitMember("subject", api.Alive)
	p.seen = peer.Record()
	changes := p.Record()

	recorded := append(taps[0].datagrams(), taps[1].datagrams()...)
	if largest := len(slices.MaxFunc(recorded, func(a, b []byte) int { return len(a) - len(b) })); largest > 1200 || largest < 1000 {
		t.Errorf("the largest of %d datagrams has %d bytes, and should be near the limit of 1200", len(recorded), largest)
	}
	spoilt := [][]byte{make([]byte, 1201), make([]byte, 12_000)}
	for _, datagram := range recorded {
		for size := 0; size < len(datagram); size += 1 + size/8 {
			spoilt = append(spoilt, datagram[:size])
		}
		spoilt = append(spoilt, datagram[:len(datagram)-1], append(slices.Clip(datagram), 0))
	}
	p.spray(spoilt)
	for range 10 {
		p.spray(recorded)
		slices.Reverse(recorded)
	}

	publish("end", 0)
	if got := events(t, a, "end"); len(got) != 3 {
		t.Errorf("the agent has %d events, not 3", len(got))
	}
	changes.Never(api.ServiceUp, api.MemberLeft, api.MemberJoined, api.MemberFailed)
	if lines := bytes.Count([]byte(p.Output()), []byte("\n")); lines > 20 {
		t.Errorf("%d bad datagrams made %d lines in the log", len(spoilt), lines)
	}
	p.stillWorks()
}
