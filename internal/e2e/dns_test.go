//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/bench/measure"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

func TestRealClientsSeeEveryInstance(t *testing.T) {
	lookup := filepath.Join(t.TempDir(), "lookup")
	if err := measure.Build(t.Context(), "docs/recipes", "./lookup", lookup); err != nil {
		t.Fatal(err)
	}
	for _, n := range []int{3, 40, 300} {
		t.Run(fmt.Sprint(n, " instances"), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.serve(t, webInstances(n))
			s.startDnsmasq(t)
			t.Run("dig", func(t *testing.T) { s.checkDig(t, "-p", "7953") })
			t.Run("dig without EDNS", func(t *testing.T) { s.checkDig(t, "-p", "7953", "+noedns") })
			t.Run("dig through dnsmasq", func(t *testing.T) { s.checkDig(t) })
			t.Run("getent", s.checkGetent)
			t.Run("Go", func(t *testing.T) { s.checkOutput(t, `(?m)^(\S+)$`, s.endpoint, lookup) })
			t.Run("Prometheus", s.checkPrometheus)
			t.Run("HAProxy", s.checkHAProxy)
		})
	}
}

// startDnsmasq adds to the recipe only what keeps dnsmasq off the machine's own
// files, and the protection that the recipe must get past.
func (s *site) startDnsmasq(t *testing.T) {
	s.start(t, "dnsmasq", "--conf-file="+recipe("dnsmasq.conf"), "--stop-dns-rebind",
		"--keep-in-foreground", "--no-resolv", "--no-hosts", "--pid-file=", "--user=root", "--log-facility=-")
	agenttest.Eventually(t, func() error {
		_, err := s.run("dig", "@127.0.0.1", "+tries=1", "+time=1", "SOA", "swim.internal")
		return err
	})
}

// checkOutput runs a program once. The pattern must find in its output just what want gives for the instances.
func (s *site) checkOutput(t *testing.T, pattern string, want func(fleet.Instance) string, line ...string) {
	t.Helper()
	output, err := s.run(line...)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		got = append(got, match[1])
	}
	if err := sameSet(got, s.each(want)); err != nil {
		t.Error(err)
	}
}

// checkDig finds each instance from one SRV answer and its additional records.
func (s *site) checkDig(t *testing.T, options ...string) {
	output, err := s.run(append([]string{"dig", "@127.0.0.1", "+noall", "+answer", "+additional", "SRV", "_web._tcp.swim.internal"}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	addresses := map[string]string{}
	for _, a := range regexp.MustCompile(`(?m)^(\S+)\s+0\s+IN\s+A\s+(\S+)$`).FindAllStringSubmatch(output, -1) {
		addresses[a[1]] = a[2]
	}
	var got []string
	for _, srv := range regexp.MustCompile(`SRV\s+0 25600 (\d+) (\S+)`).FindAllStringSubmatch(output, -1) {
		got = append(got, addresses[srv[2]]+":"+srv[1])
	}
	if err := sameSet(got, s.each(s.endpoint)); err != nil {
		t.Error(err)
	}
}

// checkGetent asks for both families at once, as getaddrinfo's callers do.
func (s *site) checkGetent(t *testing.T) {
	s.checkOutput(t, `(?m)^(\S+)\s+STREAM`, s.address, withResolvRecipe("getent", "-s", "dns", "ahosts", "web.service.swim.internal")...)
}

func (s *site) checkPrometheus(t *testing.T) {
	s.start(t, withResolvRecipe("prometheus", "--config.file", recipe("prometheus.yml"),
		"--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:9090")...)
	client := s.httpClient(t)
	agenttest.Eventually(t, func() error {
		response, err := client.Get("http://127.0.0.1:9090/api/v1/targets")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var answer struct {
			Data struct {
				ActiveTargets []struct {
					Labels struct{ Job, Instance, Member string }
				}
			}
		}
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
			return err
		}
		found := map[string][]string{}
		for _, target := range answer.Data.ActiveTargets {
			labels := target.Labels
			found[labels.Job] = append(found[labels.Job], strings.TrimSpace(labels.Instance+" "+labels.Member))
		}
		return errors.Join(
			sameSet(found["web-http"], s.each(func(in fleet.Instance) string { return s.endpoint(in) + " " + s.provider.Name })),
			sameSet(found["web-dns"], s.each(func(in fleet.Instance) string { return fmt.Sprint(s.target(in), ":", in.Port) })),
		)
	})
}

func (s *site) target(in fleet.Instance) string {
	if in.Address == "" {
		return s.provider.Name + ".node.swim.internal"
	}
	return fmt.Sprintf("%x.addr.swim.internal", netip.MustParseAddr(in.Address).AsSlice())
}
