package catalog_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestLookupsByAddressAndSuffixAgreeWithAScanOfTheMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := catalogtest.New()
		for range 30 {
			c.RandomChange(t)
			live := slices.DeleteFunc(slices.Clone(c.Members().All), func(m *api.Member) bool { return !m.Status.Live() })
			for _, ip := range []string{"10.0.0.1", "10.0.0.2", "10.0.0.3", "fd00::1", "fd00::7"} {
				addr := netip.MustParseAddr(ip)
				want := slices.DeleteFunc(slices.Clone(live), func(m *api.Member) bool { return m.Addr.Addr() != addr })
				if got := c.LiveAt(addr).All; !slices.Equal(got, want) {
					t.Fatalf("at %s: got %v, want %v", ip, got, want)
				}
			}
			for _, name := range []string{"rack", "ack", "c.rack", "a"} {
				want := slices.ContainsFunc(live, func(m *api.Member) bool { return strings.HasSuffix(m.Name, "."+name) })
				if got := c.AnyLiveUnder(name); got != want {
					t.Fatalf("under %s: got %v, want %v", name, got, want)
				}
			}
		}
	})
}
