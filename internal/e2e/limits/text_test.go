//go:build e2e && linux

package limits

import (
	"encoding/json"
	"net"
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

func TestAnotherMembersTextStaysText(t *testing.T) {
	p := newPair(t, 32*mib, "--log-level", "debug")
	spawn := func(line string) *agenttest.Process {
		return agenttest.Spawn(t, agenttest.Command(t, append(strings.Fields(line), "--socket", p.Socket())...))
	}
	curl := func(path string, args ...string) *agenttest.Process {
		return agenttest.Spawn(t, exec.Command("curl", append(args, "-sSN", "--unix-socket", p.Socket(), "localhost"+path)...))
	}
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
