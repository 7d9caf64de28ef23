//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
)

const haproxyControl = "127.0.0.1:9999"

type haproxy struct {
	*site
	client *http.Client
	log    func() string
}

// startHAProxy runs the recipe, with a second file that only opens the control socket.
func (s *site) startHAProxy(t *testing.T) haproxy {
	control := filepath.Join(t.TempDir(), "control.cfg")
	if err := os.WriteFile(control, []byte("global\n stats socket ipv4@"+haproxyControl+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return haproxy{s, s.httpClient(t), s.start(t, "haproxy", "-f", recipe("haproxy.cfg"), "-f", control)}
}

// send makes n requests, and counts who answered them: an instance, or HAProxy with a status.
func (h haproxy) send(n int) map[string]int {
	answered := map[string]int{}
	for range n {
		answered[h.request()]++
	}
	return answered
}

func (h haproxy) request() string {
	response, err := h.client.Get("http://127.0.0.1:8000/")
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return strconv.Itoa(response.StatusCode)
	}
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// reachesAll passes if requests reach every instance and nothing else.
func (h haproxy) reachesAll() error {
	return sameSet(slices.Collect(maps.Keys(h.send(2*len(h.instances)))), h.each(h.endpoint))
}

// lookups counts the valid DNS answers that HAProxy has had.
func (h haproxy) lookups(t *testing.T) int {
	conn, err := h.consumer.Dial("tcp", haproxyControl)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, "show resolvers")
	counters, _ := io.ReadAll(conn)
	valid := regexp.MustCompile(`valid:\s+(\d+)`).FindSubmatch(counters)
	if valid == nil {
		t.Fatalf("no count of valid answers in %s", counters)
	}
	n, _ := strconv.Atoi(string(valid[1]))
	return n
}

func (s *site) checkHAProxy(t *testing.T) {
	h := s.startHAProxy(t)
	agenttest.Eventually(t, h.reachesAll)
	logged, enough := h.log(), h.lookups(t)+5
	if !strings.Contains(logged, "web/web") {
		t.Fatal("HAProxy does not log its servers' changes, so its silence would prove nothing")
	}
	agenttest.Eventually(t, func() error {
		if n := h.lookups(t); n < enough {
			return fmt.Errorf("HAProxy has had %d answers, not yet %d", n, enough)
		}
		return nil
	})
	if err := h.reachesAll(); err != nil {
		t.Error(err)
	}
	if since := strings.TrimPrefix(h.log(), logged); since != "" || strings.Contains(logged, "DOWN") {
		t.Errorf("nothing changed, yet HAProxy logged a server down, or this:\n%s", since)
	}
}

func TestHAProxyFollowsWeightsAndDepartures(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	instances := webInstances(3)
	s.serve(t, instances)
	h := s.startHAProxy(t)
	agenttest.Eventually(t, h.reachesAll)

	heavy, light := instances[0], instances[2]
	heavy.Weight, light.Weight = 90, 10
	s.serve(t, append(instances[:0], heavy, light))
	agenttest.Eventually(t, func() error {
		answered := h.send(200)
		if n := answered[s.endpoint(light)]; n < 18 || n > 22 || n+answered[s.endpoint(heavy)] != 200 {
			return fmt.Errorf("with weights of 90 and 10, 200 requests went to %v", answered)
		}
		return nil
	})

	// The backends still answer, so only DNS can have told HAProxy to stop.
	s.serve(t, nil)
	agenttest.Eventually(t, func() error { return sameSet(slices.Collect(maps.Keys(h.send(10))), []string{"503"}) })
	s.serve(t, webInstances(3))
	agenttest.Eventually(t, h.reachesAll)
}
