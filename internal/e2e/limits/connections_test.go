//go:build e2e && linux

package limits

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	nethttp "net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// crowd opens connections that each send the same bytes, read nothing, and stay until the test ends. It returns the last.
func (p *pair) crowd(count int, addr, sent string) (last net.Conn) {
	p.t.Helper()
	network := "tcp"
	if addr == p.Socket() {
		network = "unix"
	}
	for range count {
		var conn net.Conn
		agenttest.Eventually(p.t, func() (err error) { // a Unix socket refuses while its backlog is full
			conn, err = net.DialTimeout(network, addr, agenttest.Patience)
			return err
		})
		p.t.Cleanup(func() { conn.Close() })
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // leaves no port in TIME_WAIT
			_ = tcp.SetReadBuffer(4 << 10)
		}
		_ = conn.SetDeadline(time.Now().Add(agenttest.Patience))
		_, _ = conn.Write([]byte(sent)) // the agent may have closed it already
		last = conn
	}
	return last
}

func request(line string, headers ...string) string {
	return line + " HTTP/1.1\r\n" + strings.Join(append(headers, "Host: localhost"), "\r\n") + "\r\n\r\n"
}

func shortHeaders(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%x:b\r\n", i)
	}
	return lines.String()
}

func TestThousandsOfIdleOrSlowConnectionsLockNobodyOut(t *testing.T) {
	const count = 5000 // above the limit of every listener
	gossip, dns := func(p *pair) string { return p.Addr }, func(p *pair) string { return p.DNS }
	http, socket := func(p *pair) string { return p.HTTP }, (*pair).Socket
	// A burst can be accepted whole before any header is read, so a flood on HTTP may cost as much as that many idle connections.
	for _, tc := range []struct {
		name   string
		addr   func(*pair) string
		sent   string
		memory int64
	}{
		{"silent on gossip", gossip, "", 48 * mib},
		{"half a handshake", gossip, "\x16\x03\x01\x3f\xff\x01\x00\xff\xff" + text(16000), 64 * mib},
		{"half a query", dns, "\x04\x00\x00", 32 * mib},
		{"silent on HTTP", http, "", 96 * mib},
		{"half the headers", http, "GET /healthz HTTP/1.1\r\nCookie: " + text(16<<10), 144 * mib},
		{"thousands of short headers", http, "GET /healthz HTTP/1.1\r\n" + shortHeaders(2000), 144 * mib},
		{"hundreds of short headers", http, "GET /healthz HTTP/1.1\r\n" + shortHeaders(250), 144 * mib},
		{"half of small headers", http, "GET /healthz HTTP/1.1\r\nCookie: " + text(3<<10), 144 * mib},
		{"idle on HTTP", http, request("GET /healthz"), 144 * mib},
		{"no body on HTTP", http, request("GET /healthz", "Content-Length: 9"), 144 * mib},
		{"idle on the socket", socket, request("GET /v1/self"), 144 * mib},
		{"half a registration", socket, request("PUT /v1/self/services/web", "Content-Length: 262144") + text(64<<10), 256 * mib},
		{"half a publish", socket, request("POST /v1/events/t", "Content-Length: 262144") + "x", 256 * mib},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPair(t, tc.memory)
			p.crowd(count, tc.addr(p), tc.sent)
			p.stillWorks()
		})
	}
}

func TestAFloodLeavesDescriptorsForTheDiskAndGossip(t *testing.T) {
	a := agenttest.New(t, "subject")
	a.Under = []string{"prlimit", "--nofile=2048"}
	p := watch(t, a.Start(), agenttest.New(t, "peer").Joining(a).Start(), 64*mib)
	for _, addr := range []string{p.HTTP, p.Socket(), p.DNS} {
		p.crowd(2500, addr, request("GET /healthz")) // which the agent would keep for longer than the test waits
	}
	p.stillWorks()
}

func TestReadersThatNeverReadTakeBoundedMemory(t *testing.T) {
	for _, tc := range []struct {
		name, path string
		memory     int64
	}{
		{"one snapshot", "/v1/events", 64 * mib},
		{"unlike snapshots", "/v1/events?service=web,other-#", 112 * mib},
		{"unlike lists", "/v1/prometheus?service=web,other-#", 112 * mib},
		{"new events", "/v1/events?topic=large", 64 * mib},
		{"an old batch", "/v1/events?topic=many&since=oldest", 192 * mib},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPair(t, tc.memory)
			p.Configure(services(300, 4000))
			_, err := p.Client.Reload(t.Context())
			p.must(err)
			_, err = p.Client.PublishBatch(t.Context(), "many", make([]api.Content, api.MaxBatchEvents), client.PublishOptions{})
			p.must(err)
			p.stall(500, tc.path)
			_, err = p.Client.Publish(t.Context(), "large", make([]byte, api.MaxPayload), client.PublishOptions{})
			p.must(err)
			p.stillWorks()
		})
	}
}

func TestOverAThousandSubscribersGetLargeAnswersWithoutBeingDisconnected(t *testing.T) {
	const subscribers, published = 1200, 3
	p := newPair(t, 320*mib)
	p.Configure(services(50, 4000))
	_, err := p.Client.Reload(t.Context())
	p.must(err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*agenttest.Patience)
	defer cancel()
	var begun, ended sync.WaitGroup
	for range subscribers {
		conn := p.crowd(1, p.Socket(), request("GET /v1/events?kind=service,event", "Accept: "+api.NDJSON, "Cookie: "+text(5<<10)))
		p.must(conn.SetDeadline(time.Time{}))
		context.AfterFunc(ctx, func() { conn.Close() })
		begun.Add(1)
		ended.Go(func() {
			begin := sync.OnceFunc(begun.Done)
			defer begin()
			if err := readLargeLines(conn, 1+published, begin); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				t.Errorf("a subscriber was cut off: %v", err)
				cancel()
			}
		})
	}
	defer ended.Wait()
	begun.Wait()
	for range published {
		_, err = p.Client.Publish(ctx, "large", make([]byte, api.MaxPayload), client.PublishOptions{})
		p.must(err)
	}
}

// readLargeLines reads a stream until it has had this many lines of over 128 KiB, and calls each after every one.
func readLargeLines(conn net.Conn, count int, each func()) error {
	response, err := nethttp.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defer conn.Close() // first, or closing the body would read the endless rest
	lines := bufio.NewReader(response.Body)
	for size := 0; count > 0; {
		part, more, err := lines.ReadLine()
		if err != nil {
			return err
		}
		if size += len(part); more {
			continue
		}
		if size > 128<<10 {
			count--
			each()
		}
		size = 0
	}
	return nil
}
