//go:build e2e && linux

package limits

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// unruly would clear a terminal, reverse its text, end a quoted string, and start a line of a log, of the metrics or of a stream.
const unruly = "\x1b[2J\u009b2J\u202e\x00\a\x7f\\\"} 1\r\n\nforged: 1\n"

func checkTame(t *testing.T, where, output string) {
	t.Helper()
	if strings.ContainsAny(output, "\x1b\u009b\u202e\x00\a\x7f\r") || strings.Contains(output, "\nforged") {
		t.Errorf("%s has another member's text raw: %q", where, output)
	}
}

func (p *pair) spawn(line string) *agenttest.Process {
	return agenttest.Spawn(p.t, agenttest.Command(p.t, append(strings.Fields(line), "--socket", p.Socket())...))
}

func (p *pair) curl(path string, args ...string) *agenttest.Process {
	return agenttest.Spawn(p.t, exec.Command("curl", append(args, "-sSN", "--unix-socket", p.Socket(), "localhost"+path)...))
}

func TestAnotherMembersTextStaysText(t *testing.T) {
	p := newPair(t, 32*mib, "--log-level", "debug")
	spawn, curl := p.spawn, p.curl
	const everything = "/v1/events?kind=member,service,event"
	streams := map[string]*agenttest.Process{
		"events":        spawn("events --kind member,service,event"),
		"events --json": spawn("events --kind member,service,event --json"),
		"SSE":           curl(everything),
		"NDJSON":        curl(everything, "-H", "Accept: "+api.NDJSON),
	}
	for _, stream := range streams {
		stream.WaitOutput("snapshot")
	}

	_, err := p.peer.Client.PatchTags(t.Context(), map[string]*string{"k": new(unruly), "\u202e\" }": new("v")})
	p.must(err)
	p.peer.Register("web", api.Registration{Port: 80, Meta: map[string]string{"k": unruly}})
	p.WaitHealthy("web", 1)
	var targets []struct{ Labels map[string]string }
	prometheus := curl("/v1/prometheus")
	prometheus.Wait()
	if err := json.Unmarshal([]byte(prometheus.Output()), &targets); err != nil || targets[0].Labels["__meta_swimd_meta_k"] != unruly {
		t.Errorf("Prometheus gets %s: %v", prometheus.Output(), err)
	}
	checkTame(t, "Prometheus's targets", prometheus.Output())
	_, err = p.peer.Client.Drain(t.Context(), unruly)
	p.must(err)
	p.WaitHealthy("web", 0)
	_, err = p.peer.Client.Publish(t.Context(), "the-end", []byte(unruly), client.PublishOptions{Key: unruly})
	p.must(err)
	for name, stream := range streams {
		stream.WaitOutput("the-end")
		checkTame(t, name, stream.Output())
	}
	if got := events(t, p.Agent, "the-end")[0]; got.Key != unruly || string(got.Bytes()) != unruly {
		t.Errorf("the event arrived as %q, %q", got.Key, got.Bytes())
	}

	host, port, _ := net.SplitHostPort(p.DNS)
	for name, process := range map[string]*agenttest.Process{
		"members": spawn("members"), "a member": spawn("members peer"), "members --json": spawn("members --json"),
		"a service": spawn("services web --all"), "services --json": spawn("services web --all --json"),
		"/v1/members": curl("/v1/members"),
		"dig":         agenttest.Spawn(t, exec.Command("dig", "@"+host, "-p", port, "TXT", "peer.node.swim.internal")),
	} {
		if process.Wait(); !strings.Contains(process.Output(), "forged") {
			t.Errorf("%s leaves the text out: %s", name, process.Output())
		}
		checkTame(t, name, process.Output())
	}
	records, err := p.Resolver().LookupTXT(t.Context(), "peer.node.swim.internal.")
	if err != nil || len(records) != 2 || records[0] != "k="+unruly {
		t.Errorf("the TXT records are %q: %v", records, err)
	}
	for name, process := range map[string]*agenttest.Process{"metrics": curl("/metrics"), "doctor": spawn("doctor"), "status": spawn("status")} {
		process.Wait()
		checkTame(t, name, process.Output())
	}
	p.peer.Kill()
	p.WaitOutput("member failed")
	checkTame(t, "the log", p.Output()+p.peer.Output())
}

func TestTextInValuesAndGroupsStaysText(t *testing.T) {
	// quoting is as hostile as a key or a topic can be.
	const quoting = `"}\n<script>$(id);%0a../{{.}}`
	p, ctx := newPair(t, 48*mib, "--log-level", "debug"), t.Context()
	for what, err := range map[string]error{"a key": put(ctx, p.Agent, unruly, ""), "a topic": p.define(ctx, "g", unruly), "a group": p.define(ctx, unruly, "t"), "a receipt": p.Client.Ack(ctx, "g", unruly)} {
		wantRefusal(t, what, err, 400, "forged")
		checkTame(t, "the refusal of "+what, fmt.Sprint(err))
	}
	p.must(p.define(ctx, "g", quoting))
	streams := map[string]*agenttest.Process{"kv watch": p.spawn("kv watch"), "kv watch --json": p.spawn("kv watch --json"), "SSE": p.curl("/v1/events?kind=kv")}
	for _, stream := range streams {
		stream.WaitOutput("snapshot")
	}
	streams["consume"], streams["a group's SSE"] = p.spawn("consume g"), p.curl("/v1/groups/raw/events?topic=*")
	p.must(put(ctx, p.peer, quoting, unruly))
	_, err := p.peer.Client.Publish(ctx, quoting, []byte(unruly), client.PublishOptions{Key: unruly})
	p.must(err)
	for name, stream := range streams {
		stream.WaitOutput("forged")
		checkTame(t, name, stream.Output())
	}
	if value, err := p.Client.GetValue(ctx, quoting); err != nil || string(value.Bytes) != unruly {
		t.Errorf("the value arrived as %q: %v", value.Bytes, err)
	}

	path, get := "/v1/kv/"+url.PathEscape(quoting), "kv get "+quoting
	onTerminal := exec.Command("script", "-qec", `"$SWIMD" kv get "$KEY" --socket "$SOCKET"`, "/dev/null")
	onTerminal.Env = []string{"SWIMD=" + agenttest.Binary(t), "KEY=" + quoting, "SOCKET=" + p.Socket()}
	for _, c := range []struct {
		name, shows string
		process     *agenttest.Process
	}{
		{"kv get --json", "forged", p.spawn(get + " --json")},
		{"kv get --conflicts", "forged", p.spawn(get + " --conflicts")},
		{"kv list", "2J", p.spawn("kv list")},
		{"kv list --json", "forged", p.spawn("kv list --json")},
		{"/v1/kv", "forged", p.curl("/v1/kv")},
		{"a value's headers", "Content-Type: text/plain", p.curl(path, "-I")},
		{"a value's headers", "nosniff", p.curl(path, "-I")},
		{"groups", "<script>", p.spawn("groups")},
		{"a group", "<script>", p.spawn("groups g")},
		{"status", "subject", p.spawn("status")},
	} {
		if status := c.process.Wait(); status != 0 || !strings.Contains(c.process.Output(), c.shows) {
			t.Errorf("%s has status %d, or leaves out %q: %s", c.name, status, c.shows, c.process.Output())
		}
		// Headers end their own lines with both bytes.
		checkTame(t, c.name, strings.ReplaceAll(c.process.Output(), "\r\n", "\n"))
	}
	// A value that is shown alone keeps its lines.
	shown := agenttest.Spawn(t, onTerminal)
	if shown.Wait(); !strings.Contains(shown.Output(), "forged") {
		t.Errorf("kv get shows %q on a terminal", shown.Output())
	}
	checkTame(t, "kv get on a terminal", strings.ReplaceAll(shown.Output(), "\r\n", " "))
	metrics := p.curl("/metrics")
	if metrics.Wait(); !strings.Contains(metrics.Output(), `swimd_group_lag{group="g"}`) || strings.Contains(metrics.Output(), "<script>") {
		t.Errorf("the metrics lack the group, or show a key or a topic: %s", metrics.Output())
	}
	checkTame(t, "the metrics", metrics.Output())
	checkTame(t, "the log", p.Output()+p.peer.Output())
}
