package bridge

import (
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/serf/serf"
	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

var keyOne, keyTwo = []byte("0123456789abcdef"), []byte("fedcba9876543210")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startSerf starts a pool's member, and returns it with its address.
func startSerf(t *testing.T, name string) (*serf.Serf, netip.AddrPort) {
	conf, quiet := serf.DefaultConfig(), log.New(io.Discard, "", 0)
	conf.NodeName, conf.Logger = name, quiet
	list := conf.MemberlistConfig
	list.BindAddr, list.BindPort, list.SecretKey, list.Logger = "127.0.0.1", 0, keyOne, quiet
	s, err := serf.Create(conf)
	check(t, err)
	t.Cleanup(func() { _ = s.Shutdown() })
	return s, addrPort(s.LocalMember().Addr, s.LocalMember().Port)
}

// configFor describes one bridge, with a data folder of its own.
func configFor(t *testing.T, seeds ...string) Config {
	dir := t.TempDir()
	folder, err := store.Open(dir)
	check(t, err)
	t.Cleanup(folder.Close)
	pool := Pool{Settings{Name: "legacy", Kind: kindSerf, Join: seeds}, netip.MustParseAddrPort("127.0.0.1:0"), [][]byte{keyOne}}
	return Config{Agent: "agent", Pools: []Pool{pool}, Timing: swim.LAN(), Store: folder, DataDir: dir, Log: slog.New(slog.DiscardHandler)}
}

func open(t *testing.T, cfg Config) *Set {
	set := new(Set)
	check(t, set.Open(cfg))
	t.Cleanup(set.Close)
	return set
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func TestABridgeRelaysOnlyNewEventsAndCountsThoseItLoses(t *testing.T) {
	t.Parallel()
	old, addr := startSerf(t, "old")
	other, _ := startSerf(t, "other")
	_, err := other.Join([]string{addr.String()}, false)
	check(t, err)
	check(t, old.UserEvent("past", nil, false))
	waitUntil(t, "the past event is no longer gossiped", func() bool {
		heard := other.Stats()["event_time"] == "2"
		return heard && old.Stats()["event_queue"] == "0" && other.Stats()["event_queue"] == "0"
	})
	set, cluster := open(t, configFor(t, addr.String())), catalogtest.New()
	cluster.Join("agent", "10.0.0.1")
	var mu sync.Mutex
	var events []string
	set.Start(func(writes ...swim.Entry) { cluster.Write("agent", writes...) }, func(pool, topic string, payload []byte) error {
		if topic == "refused" {
			return errors.New("the disk is full")
		}
		mu.Lock()
		defer mu.Unlock()
		events = append(events, fmt.Sprintf("%s %s %s", pool, topic, payload))
		return nil
	})
	waitUntil(t, "old is listed", func() bool { return cluster.Member("old") != nil })

	check(t, old.UserEvent("deploy now", []byte("v2"), false))
	check(t, old.UserEvent("refused", nil, false))
	waitUntil(t, "one event is relayed and one lost", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Equal(events, []string{"legacy deploy%20now v2"}) &&
			strings.Contains(fmt.Sprint(set.Problems()), "(1 lost); the last time, the disk is full")
	})

	set.Leave(false)
	waitUntil(t, "the pool lists the bridge as left", func() bool {
		return slices.ContainsFunc(old.Members(), func(m serf.Member) bool { return m.Name == "agent-swimd-bridge" && m.Status == serf.StatusLeft })
	})
}

func TestAnyEventNameGivesATopic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "name")), rapid.IntRange(1, 50).Draw(t, "repeats"))
		if err := api.CheckTopic(topicOf(name)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestRotatedKeysCountUntilTheKeyFileChanges(t *testing.T) {
	cfg := configFor(t)
	wantPrimary := func(want []byte) *bridge {
		t.Helper()
		b := open(t, cfg).bridges[0]
		if got := b.keyring.GetPrimaryKey(); string(got) != string(want) {
			t.Fatalf("the bridge encrypts with %s, not %s", got, want)
		}
		return b
	}
	b := wantPrimary(keyOne)
	check(t, os.WriteFile(b.rotatedKeys, []byte(`["ZmVkY2Jh`), 0o600))
	b = wantPrimary(keyOne)

	manager := b.node.(serfNode).KeyManager()
	for _, step := range []func(string) (*serf.KeyResponse, error){manager.InstallKey, manager.UseKey} {
		_, err := step("ZmVkY2JhOTg3NjU0MzIxMA==")
		check(t, err)
	}
	wantPrimary(keyTwo)

	cfg.Pools[0].Keys = [][]byte{[]byte("a key of 16 byte")}
	wantPrimary(cfg.Pools[0].Keys[0])
}

func TestAReloadReplacesTheKeys(t *testing.T) {
	cfg := configFor(t)
	set := open(t, cfg)
	cfg.Pools[0].Keys = [][]byte{keyTwo}
	set.SetKeys(cfg.Pools)
	if got := fmt.Sprintf("%s", set.bridges[0].keyring.GetKeys()); got != "[fedcba9876543210]" {
		t.Errorf("the keys are %s", got)
	}
}
