package agent_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

func publish(t *testing.T, a *agenttest.Agent, topic, payload string, opts client.PublishOptions) api.Receipt {
	t.Helper()
	receipt, err := a.Client.Publish(t.Context(), topic, []byte(payload), opts)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

// readUntil follows a feed up to the event with this payload.
func readUntil(t *testing.T, a *agenttest.Agent, filter client.FeedFilter, last string) (lines []api.Line, summary string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	var words []string
	err := a.Client.Follow(ctx, filter, func(line api.Line) error {
		word := string(line.Type) + string(line.Reason)
		if line.Type == api.Event {
			word = string(line.Bytes())
		}
		if lines, words = append(lines, line), append(words, word); word == last {
			return io.EOF
		}
		return nil
	}, nil)
	if !errors.Is(err, io.EOF) {
		t.Fatalf("%s read %.200q, and then: %v", a.Name, words, err)
	}
	return lines, strings.Join(words, " ")
}

func since(cursor string) client.FeedFilter {
	return client.FeedFilter{Topics: []string{"*"}, Since: cursor}
}

// overTCP makes a request with the token, unless a header replaces it.
func overTCP(t *testing.T, a *agenttest.Agent, method, path, body string, header ...string) *http.Response {
	t.Helper()
	token, err := os.ReadFile(filepath.Join(a.DataDir, "token"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, "http://"+a.HTTP+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	return resp
}

func TestEventsReachEveryAgentAndANewcomerOnlyAsHistory(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b", "c")
	binary := string(bytes.Repeat([]byte{0xff}, api.MaxPayload))
	first := publish(t, agents[0], "orders.created", binary, client.PublishOptions{Key: "7", Acks: 3})
	publish(t, agents[1], "other", "unwanted", client.PublishOptions{})
	second := publish(t, agents[2], "Orders.Paid", "paid\n", client.PublishOptions{After: []string{first.ID}})
	for _, a := range agents {
		lines, _ := readUntil(t, a, client.FeedFilter{Topics: []string{"orders.*"}, Since: api.Oldest}, "paid\n")
		if got := lines[0]; len(lines) != 2 || got.ID != first.ID || got.Origin != "a" || got.Seq != 1 || got.Key != "7" || got.Lamport != first.Lamport ||
			string(got.PayloadBase64) != binary || lines[1].Topic != "Orders.Paid" || lines[1].Lamport != second.Lamport || second.Lamport <= first.Lamport {
			t.Fatalf("%s read %.400s", a.Name, fmt.Sprintf("%+v", lines))
		}
	}

	newcomer := agenttest.New(t, "d").Joining(agents[0]).Start()
	readUntil(t, newcomer, since(api.Oldest), "paid\n")
	start := overTCP(t, newcomer, "GET", "/v1/events?kind=event", "").Header.Get(api.CursorHeader) //nolint:bodyclose // the cleanup does
	publish(t, agents[0], "t", "new", client.PublishOptions{})
	prefix, _, _ := strings.Cut(start, "-")
	if _, got := readUntil(t, newcomer, since(prefix+"-0"), "new"); got != "new" {
		t.Errorf("a live stream from the newcomer's first moment read %.100q", got)
	}
}

func TestCursorsKeysAndStampsOutlastASIGKILL(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	keyed := client.PublishOptions{IdempotencyKey: "once"}
	var receipts [8]api.Receipt
	var racing sync.WaitGroup
	for i := range receipts {
		racing.Go(func() { receipts[i], _ = a.Client.Publish(t.Context(), "t", []byte("one"), keyed) })
	}
	racing.Wait()
	if _, err := a.Client.PublishBatch(t.Context(), "bulk", make([]api.Content, 5000), client.PublishOptions{}); err != nil {
		t.Fatal(err)
	}
	before := publish(t, a, "t", "two", client.PublishOptions{})
	both := client.FeedFilter{Kinds: []string{"member", "event"}, Topics: []string{"t"}, Since: api.Oldest}
	lines, got := readUntil(t, a, both, "two")
	if got != "snapshot one two" {
		t.Fatalf("it read %q", got)
	}
	for range 2 {
		a.Kill()
		a.Start()
	}
	again := publish(t, a, "t", "one", keyed)
	for _, receipt := range receipts {
		if !again.Repeat || receipt.ID != again.ID {
			t.Errorf("one key gave %+v and %+v", receipt, again)
		}
	}
	if _, err := a.Client.Publish(t.Context(), "t", []byte("different"), keyed); err == nil || !strings.Contains(err.Error(), "used for other events") {
		t.Errorf("the key with another payload: %v", err)
	}
	if after := publish(t, a, "t", "three", client.PublishOptions{}); after.Lamport <= before.Lamport {
		t.Errorf("%+v follows %+v", after, before)
	}
	both.Since = lines[1].Cursor
	if _, got := readUntil(t, a, both, "three"); got != "snapshot two three" {
		t.Errorf("it resumed with %q", got)
	}
}

//nolint:bodyclose // the cleanup does
func TestBrowserResumesEvenBeforeItsFirstEvent(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	field := func(lines *bufio.Scanner, name string) string {
		for lines.Scan() {
			if value, found := strings.CutPrefix(lines.Text(), name+": "); found {
				return value
			}
		}
		t.Fatalf("the stream ended without %s: %v", name, lines.Err())
		return ""
	}
	id := field(bufio.NewScanner(overTCP(t, a, "GET", "/v1/events?topic=t", "").Body), "id")
	overTCP(t, a, "POST", "/v1/events/t?batch=lines&key=k", "\uFEFFone\r\n\r\n<two>\n")
	overTCP(t, a, "POST", "/v1/events/t", "")
	lines := bufio.NewScanner(overTCP(t, a, "GET", "/v1/events?topic=t&since=stale", "", "Last-Event-ID", id).Body)
	for _, want := range []string{"event k one", "event k <two>", "event  "} {
		var item api.Item
		if err := json.Unmarshal([]byte(field(lines, "data")), &item); err != nil || fmt.Sprint(item.Type, " "+item.Key+" ", *item.Payload) != want {
			t.Fatalf("it read %+v (%v), want %q", item, err, want)
		}
	}
}

//nolint:bodyclose // the cleanup does
func TestBadPublishesAreRefusedWholeWithTheCause(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	large := strings.Repeat("x", api.MaxPayload)
	for _, tc := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"POST /v1/events/t", large + "x", 413, "262145 bytes, and the limit is 262144"},
		{"POST /v1/events/a*", "", 400, "is not a topic"},
		{"POST /v1/events/a%0Ab", "", 400, "is not a topic"},
		{"POST /v1/events/" + large[:256], "", 400, "not 256"},
		{"POST /v1/events/t?key=" + large[:256], "", 400, "key is 256 bytes"},
		{"POST /v1/events/t?key=%ff", "", 400, "not UTF-8"},
		{"POST /v1/events/t?acks=0", "", 400, "from 1 up"},
		{"POST /v1/events/t?acks=2", "", 503, "acks is 2, and the cluster has 1"},
		{"POST /v1/events/t?after=7", "", 400, "not an event's id"},
		{"POST /v1/events/t?batch=csv", "", 400, "use lines"},
		{"POST /v1/events/t?batch=lines", "\n", 400, "empty"},
		{"POST /v1/events/t?batch=lines", "ok\n" + large + "x", 413, "on line 2 is 262145"},
		{"POST /v1/events/t?batch=lines", strings.Repeat("x\n", 10_005), 413, "10005 events, and the limit is 10000"},
		{"POST /v1/events/t?batch=lines", strings.Repeat(large+"\n", 5), 413, "1310720 bytes, and the limit is 1048576"},
		{"POST /v1/events/t?batch=json", "{}\n{\"payload\": 1}", 400, "must be a string"},
		{"POST /v1/events/t?batch=json", `{"paylaod": ""}`, 400, "unknown field"},
		{"POST /v1/events/t?batch=json", `{"payload": "", "payload_base64": ""}`, 400, "both"},
		{"POST /v1/events/t?batch=json", `null`, 400, "not an object"},
		{"POST /v1/events/t?batch=json", `{} {}`, 400, "goes on"},
		{"GET /v1/events?kind=member&topic=t", "", 400, "add kind=event"},
		{"GET /v1/events?topic=a+b", "", 400, "can match nothing"},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		resp := overTCP(t, a, method, path, tc.body)
		if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != tc.status || !strings.Contains(string(answer), tc.want) {
			t.Errorf("%.60s: %.300s, want %d and %q", tc.request, answer, tc.status, tc.want)
		}
	}
	for _, request := range []string{"POST /v1/events/t", "GET /v1/events?topic=t", "GET /v1/events?kind=member,event", "HEAD /v1/events?kind=EVENT"} {
		method, path, _ := strings.Cut(request, " ")
		if status := overTCP(t, a, method, path, "", "Authorization", "").StatusCode; status != http.StatusUnauthorized {
			t.Errorf("%s without the token: %d", request, status)
		}
	}
	publish(t, a, "t", "good", client.PublishOptions{})
	if _, got := readUntil(t, a, since(api.Oldest), "good"); got != "good" {
		t.Errorf("the log has %.100q", got)
	}
}

func TestRetentionBoundsTheDiskAndLateReadersGetGaps(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a", "--event-retention-size", "64KiB").Start()
	publish(t, a, "t", "first", client.PublishOptions{})
	lines, _ := readUntil(t, a, since(api.Oldest), "first")
	for range 40 {
		publish(t, a, "t", strings.Repeat("x", 8000), client.PublishOptions{})
	}
	publish(t, a, "t", "last", client.PublishOptions{})
	late := agenttest.New(t, "late").Joining(a).Start()
	for reader, cursor := range map[*agenttest.Agent]string{a: lines[0].Cursor, late: api.Oldest} {
		got, _ := readUntil(t, reader, since(cursor), "last")
		if got[0].Type != api.Gap || got[0].Missed[0].LastSeq+1 != got[1].Seq || len(got) > 10 {
			t.Errorf("%s read %d items, starting with %+v", reader.Name, len(got), got[0])
		}
	}
	if segments, _ := filepath.Glob(filepath.Join(a.DataDir, "events-default", "*")); len(segments) == 0 || len(segments) > 10 {
		t.Errorf("the log is %v", segments)
	}
}

func TestPublishCommandTakesAnArgumentAFileOrLines(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	run := func(stdin, want string, args ...string) {
		t.Helper()
		cmd := agenttest.Command(t, append([]string{"publish", "--socket", a.Socket()}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("publish %q printed %q, want %q", args, output, want)
		}
	}
	follower := agenttest.Spawn(t, agenttest.Command(t, "events", "--socket", a.Socket(), "--topic", "t", "--since", "oldest"))
	run("", "Published ", "t", "hello\x1b[2J", "--key", "k", "--idempotency-key", "i")
	run("", "Already published", "t", "hello\x1b[2J", "--key", "k", "--idempotency-key", "i")
	follower.WaitOutput("t [k] hello")
	a.Kill()
	run("", "cannot reach the agent", "t", "lost")
	a.Start()
	run("two\nlines", "Published ", "t", "--file", "-")
	run("\uFEFFa\r\n\n\xff\nb", "Published 3 events", "t")
	run("", "Published nothing", "t")
	run("c\n"+strings.Repeat("x", api.MaxPayload+1), "after 1 published event: line 2 is over the limit", "t")
	run("", "given twice", "t", "x", "--file", "-")
	run("", "is not a topic", "a b", "x")
	run(strings.Repeat("x\n", 25_000), `"count": 25000`, "bulk", "--json")
	run("", "Published ", "t", "the end")

	if _, got := readUntil(t, a, client.FeedFilter{Topics: []string{"t"}, Since: api.Oldest}, "the end"); got != "hello\x1b[2J two\nlines a \xff b c the end" {
		t.Errorf("the log has %q", got)
	}
	follower.WaitOutput("t the end")
	if output := follower.Output(); strings.Count(output, "hello") != 1 || strings.Contains(output, "\x1b") || !strings.Contains(output, "base64:/w==") {
		t.Errorf("across the restart, events printed:\n%s", output)
	}
}
