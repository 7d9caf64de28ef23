package gossip

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func TestSeedsInAnySpelling(t *testing.T) {
	for seed, want := range map[string]string{
		"192.0.2.1":                 "192.0.2.1:7950",
		"192.0.2.1:80":              "192.0.2.1:80",
		"::1":                       "[::1]:7950",
		"[::1]":                     "[::1]:7950",
		"[2001:DB8:0:0:0:0:0:1]:81": "[2001:db8::1]:81",
		"::ffff:192.0.2.1":          "192.0.2.1:7950",
		"fe80::1%eth0":              "[fe80::1%eth0]:7950",
	} {
		addrs, failures := resolve(t.Context(), []string{seed})
		if err := CheckSeed(seed); err != nil || len(failures) > 0 || addrs[0].String() != want {
			t.Errorf("%s gave %v, %v and %v; want %s", seed, addrs, failures, err, want)
		}
	}
}

func TestImpossibleSeedsAreNamed(t *testing.T) {
	for _, seed := range []string{"", "host:0", "host:99999", "host:http", "two words", "a,b", "http://host", "dnssrv+", "a..b"} {
		if err := CheckSeed(seed); err == nil || !strings.Contains(err.Error(), `"`+seed+`"`) {
			t.Errorf("%q: %v", seed, err)
		}
	}
}

func TestAdvertisedAddress(t *testing.T) {
	for _, tc := range []struct {
		config Config
		want   string
	}{
		{Config{Bind: netip.MustParseAddrPort("127.0.0.2:0")}, "127.0.0.2:7000"},
		{Config{Advertise: "192.0.2.1"}, "192.0.2.1:7000"},
		{Config{Advertise: "192.0.2.1:80"}, "192.0.2.1:80"},
		{Config{Advertise: "127.0.0.0/8"}, "127.0.0.1:7000"},
		{Config{Seeds: []string{"127.0.0.1:7001"}}, "127.0.0.1:7000"},
	} {
		if got, err := advertised(tc.config, 7000); err != nil || got.String() != tc.want {
			t.Errorf("%+v gave %v and %v, want %s", tc.config, got, err, tc.want)
		}
	}
	if _, err := advertised(Config{Advertise: "nosuchlink0"}, 7000); !errors.Is(err, ErrNoAddress) {
		t.Errorf("an interface that is not there: %v", err)
	}
}
