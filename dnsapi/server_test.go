package dnsapi

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/miekg/dns"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

func listen(t *testing.T, udpIP net.IP) (*net.UDPConn, net.Listener) {
	t.Helper()
	udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: udpIP})
	if err != nil {
		t.Fatal(err)
	}
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return udp, tcp
}

// serve runs s until the test ends.
func serve(t *testing.T, s *Server, udp *net.UDPConn, tcp net.Listener) {
	done := make(chan error)
	go func() { done <- s.Serve(t.Context(), udp, tcp) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func dial(t *testing.T, to net.Addr) *dns.Conn {
	t.Helper()
	conn, err := dns.Dial(to.Network(), to.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	return conn
}

// exchange sends n queries before it reads any reply.
func exchange(conn *dns.Conn, n int) error {
	for id := range n {
		q := question("a.node", dns.TypeA)
		q.Id = uint16(id)
		if err := conn.WriteMsg(q); err != nil {
			return err
		}
	}
	for id := range n {
		reply, err := conn.ReadMsg()
		if err != nil {
			return err
		}
		if reply.Id != uint16(id) || outcome(reply) != "A 10.0.0.1" {
			return errors.New(reply.String())
		}
	}
	return nil
}

func TestABurstIsAnsweredInFullOverUDPAndTCP(t *testing.T) {
	udp, tcp := listen(t, loopback.AsSlice())
	serve(t, newServer(t, sample(), settings), udp, tcp)
	if _, err := dial(t, udp.LocalAddr()).Write([]byte("junk")); err != nil {
		t.Fatal(err)
	}
	for _, addr := range []net.Addr{udp.LocalAddr(), tcp.Addr()} {
		if err := exchange(dial(t, addr), 3*batchSize); err != nil {
			t.Errorf("%s: %v", addr.Network(), err)
		}
	}
}

func TestGosResolverSeesEveryInstance(t *testing.T) {
	udp, tcp := listen(t, loopback.AsSlice())
	serve(t, newServer(t, crowd(300), settings), udp, tcp)
	resolver := net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) {
		return net.Dial(network, map[string]net.Addr{"udp": udp.LocalAddr(), "tcp": tcp.Addr()}[network].String())
	}}
	if _, records, err := resolver.LookupSRV(t.Context(), "web", "tcp", apex); err != nil || len(records) != 300 {
		t.Errorf("got %d records, %v", len(records), err)
	}
}

func TestAWildcardSocketRepliesFromTheAddressAsked(t *testing.T) {
	udp, tcp := listen(t, nil)
	serve(t, newServer(t, sample(), settings), udp, tcp)
	other := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 2), Port: udp.LocalAddr().(*net.UDPAddr).Port}
	if err := exchange(dial(t, other), 1); err != nil { // a connected socket drops a reply from elsewhere
		t.Error(err)
	}
}

func TestTheLongestIdleConnectionMakesWayForANewOne(t *testing.T) {
	udp, tcp := listen(t, loopback.AsSlice())
	serve(t, newServer(t, sample(), settings), udp, tcp)
	var conns []*dns.Conn
	for range maxConnections + 1 {
		conns = append(conns, dial(t, tcp.Addr()))
		if err := errors.Join(exchange(conns[len(conns)-1], 1), exchange(conns[0], 1)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := conns[1].ReadMsg(); !errors.Is(err, io.EOF) {
		t.Errorf("the longest idle connection got %v, want EOF", err)
	}
	if err := exchange(conns[2], 1); err != nil {
		t.Error(err)
	}
}

func TestAClientThatNeverReadsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		go func() { _ = (&dns.Conn{Conn: client}).WriteMsg(question("a.node", dns.TypeA)) }()
		start := time.Now()
		newServer(t, sample(), settings).serveConnection(server, loopback, func() {})
		if waited := time.Since(start); waited != exchangeTimeout {
			t.Errorf("gave up after %v", waited)
		}
	})
}

// strangers makes every connection seem to come from outside.
type strangers struct{ net.Listener }

type stranger struct{ net.Conn }

func (l strangers) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return stranger{conn}, err
}

func (stranger) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestAStrangersConnectionIsClosedAtOnce(t *testing.T) {
	udp, tcp := listen(t, loopback.AsSlice())
	serve(t, newServer(t, sample(), settings), udp, strangers{tcp})
	if _, err := dial(t, tcp.Addr()).ReadMsg(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want EOF", err)
	}
}

func TestServeReportsASocketThatFails(t *testing.T) {
	udp, tcp := listen(t, loopback.AsSlice())
	tcp.Close()
	if err := newServer(t, sample(), settings).Serve(t.Context(), udp, tcp); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
