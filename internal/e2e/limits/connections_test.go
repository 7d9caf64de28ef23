//go:build e2e && linux

package limits

import (
	"fmt"
	"net"
	"strings"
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

func TestThousandsOfIdleOrSlowConnectionsLockNobodyOut(t *testing.T) {
	const count = 5000 // above the limit of every listener
	gossip, dns := func(p *pair) string { return p.Addr }, func(p *pair) string { return p.DNS }
	http, socket := func(p *pair) string { return p.HTTP }, (*pair).Socket
	for _, tc := range []struct {
		name   string
		addr   func(*pair) string
		sent   string
		memory int64
	}{
		{"silent on gossip", gossip, "", 48 * mib},
		{"half a handshake", gossip, "\x16\x03\x01\x3f\xff\x01\x00\xff\xff" + text(16000), 64 * mib},
		{"half a query", dns, "\x04\x00\x00", 32 * mib},
		{"silent on HTTP", http, "", 128 * mib},
		{"half the headers", http, "GET /healthz HTTP/1.1\r\nCookie: " + text(16<<10), 320 * mib},
		{"idle on HTTP", http, request("GET /healthz"), 192 * mib},
		{"no body on HTTP", http, request("GET /healthz", "Content-Length: 9"), 192 * mib},
		{"idle on the socket", socket, request("GET /v1/self"), 192 * mib},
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
		name, path string // with # for the reader's number
		memory     int64
	}{
		{"one snapshot", "/v1/events", 96 * mib},
		{"unlike snapshots", "/v1/events?service=web,other-#", 320 * mib},
		{"unlike lists", "/v1/prometheus?service=web,other-#", 320 * mib},
		{"new events", "/v1/events?topic=large", 96 * mib},
		{"an old batch", "/v1/events?topic=many&since=oldest", 320 * mib},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPair(t, tc.memory)
			p.Configure(services(300, 4000))
			_, err := p.Client.Reload(t.Context())
			p.must(err)
			_, err = p.Client.PublishBatch(t.Context(), "many", make([]api.Content, api.MaxBatchEvents), client.PublishOptions{})
			p.must(err)
			for i := range 500 {
				path := strings.ReplaceAll(tc.path, "#", fmt.Sprint(i))
				_, err := p.crowd(1, p.Socket(), request("GET "+path)).Read(make([]byte, 1)) // it is being answered
				p.must(err)
			}
			_, err = p.Client.Publish(t.Context(), "large", make([]byte, api.MaxPayload), client.PublishOptions{})
			p.must(err)
			p.stillWorks()
		})
	}
}
