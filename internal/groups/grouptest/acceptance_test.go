package grouptest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/unixsock"
)

var seed = flag.Uint64("seed", 0, "the seed of the acceptance test's nacks and kills; 0 takes a new one")

// script fails as many attempts as the payload says.
const script = `read -r n failures; echo start $1 $SWIMD_KEY $n >>"$0"; sleep 0.02; echo end $1 $SWIMD_KEY $n >>"$0"; [ $SWIMD_ATTEMPT -gt $failures ]`

// wiretap stands between a consumer and its agent, and records each ack before the agent can act on it.
// A command's own success would not do: its consumer may be killed before it acknowledges.
func wiretap(t *testing.T, a *agenttest.Agent, journal *Journal, instance string) (socket string) {
	var items sync.Map
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, a.Socket()) }}
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0)}
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost"
		if !strings.HasSuffix(r.In.URL.Path, "/ack") {
			return
		}
		var body api.Receipts
		text, _ := io.ReadAll(r.In.Body)
		_ = json.Unmarshal(text, &body) // one that was cut short acknowledges nothing
		r.Out.Body = io.NopCloser(bytes.NewReader(text))
		for _, receipt := range body.Receipts {
			item, _ := items.Load(receipt)
			journal.Record(Ack, instance, item.(api.Item))
		}
	}
	proxy.ModifyResponse = func(r *http.Response) error {
		r.Body = &tappedBody{ReadCloser: r.Body, lines: bufio.NewReader(r.Body), items: &items}
		return nil
	}
	socket = filepath.Join(t.TempDir(), "s")
	listener, err := unixsock.Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: proxy}
	go server.Serve(listener) //nolint:errcheck // the consumer would fail
	t.Cleanup(func() { server.Close() })
	return socket
}

// tappedBody notes the items that pass through it, by receipt.
type tappedBody struct {
	io.ReadCloser
	lines *bufio.Reader
	rest  []byte
	items *sync.Map
}

func (b *tappedBody) Read(p []byte) (n int, err error) {
	if len(b.rest) == 0 {
		if b.rest, err = b.lines.ReadBytes('\n'); len(b.rest) == 0 {
			return 0, err
		}
		if item := (api.Item{}); json.Unmarshal(bytes.TrimPrefix(b.rest, []byte("data: ")), &item) == nil {
			b.items.Store(item.Receipt, item)
		}
	}
	n = copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

// service is a group whose instances are real consume commands.
type service struct {
	t       *testing.T
	group   string
	journal *Journal
	running map[*agenttest.Agent]*agenttest.Process
	started int
}

func (s *service) start(a *agenttest.Agent) {
	s.started++
	instance := fmt.Sprint(a.Name, s.started)
	s.running[a] = agenttest.Spawn(s.t, agenttest.Command(s.t, "consume", s.group, "--socket", wiretap(s.t, a, s.journal, instance),
		"--topic", "orders.*", "--topic", "payments.*", "--concurrency", "3", "--", "sh", "-c", script, s.journal.Path, instance))
}

func TestTwoGroupsHandleEveryEventInOrderThroughNacksAndKills(t *testing.T) {
	t.Parallel()
	const rounds, keys = 12, 16
	seed := cmp.Or(*seed, rand.Uint64())
	t.Logf("-seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	agents := agenttest.Cluster(t, "a", "b", "c")
	topics := [][]string{{"orders.made", "orders.sent"}, {"payments.made", "payments.refunded"}} // of the producers on a and b
	source := &Source{T: t, Keys: keys, Note: func() string { return fmt.Sprint(max(0, random.IntN(16)-13)) }}
	var services []*service
	for _, group := range []string{"billing", "shipping"} {
		s := &service{t: t, group: group, journal: NewJournal(t), running: map[*agenttest.Agent]*agenttest.Process{}}
		for _, a := range agents {
			s.start(a)
		}
		services = append(services, s)
	}
	for round := range rounds {
		source.Round(agents[round%2].Client, topics[round%2][round/2%2])
		if round == rounds/2 {
			agents = append(agents, agenttest.New(t, "d").Joining(agents[0]).Start())
			for _, s := range services {
				s.start(agents[3])
			}
		}
		for _, s := range services {
			// Kills come in the thick of a round.
			goal := round*keys + 1 + random.IntN(keys/2)
			agenttest.Eventually(t, func() error {
				if count := s.journal.Count(Start, ""); count < goal {
					return fmt.Errorf("%s has stalled after %d starts in round %d", s.group, count, round)
				}
				return nil
			})
			if victim := agents[random.IntN(len(agents))]; random.IntN(2) == 0 {
				s.running[victim].Kill()
				s.start(victim)
			}
		}
	}
	for _, s := range services {
		s.journal.Verify(source, InOrder)
		for _, a := range agents {
			Await(t, a.Client, s.group, len(agents), 0)
		}
		for _, process := range s.running {
			process.Stop(syscall.SIGTERM)
		}
		s.journal.Verify(source, InOrder)
		starts, ends := s.journal.Count(Start, ""), s.journal.Count(End, "")
		t.Logf("%s: %d events, %d starts, %d cut short by %d kills", s.group, rounds*keys, starts, starts-ends, s.started-len(agents))
		if starts == rounds*keys {
			t.Error("no event was tried twice")
		}
	}
}
