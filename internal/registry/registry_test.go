package registry

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

type (
	tags     = map[string]string
	services = map[string]api.Registration
)

var (
	web    = api.Registration{Name: "web", Port: 80}
	leased = api.Registration{Name: "web", Port: 80, Check: &api.Check{TTL: api.Duration(10 * time.Second)}}
)

// member is a registry with a real disk and catalog, and no network.
type member struct {
	*Registry
	t        *testing.T
	dir      string
	bootID   string
	declared Declared
	cluster  *catalogtest.Cluster
	// items are the changes that a subscriber would have seen, over all runs.
	items []api.ItemType
}

// inBubble runs a test in virtual time, with a started member.
func inBubble(t *testing.T, declared Declared, test func(*member)) {
	synctest.Test(t, func(t *testing.T) {
		m := &member{t: t, dir: t.TempDir(), bootID: "first", declared: declared}
		m.start()
		defer m.crash()
		test(m)
	})
}

func (m *member) start() {
	disk, err := store.Open(m.dir)
	m.ok(err)
	m.cluster = catalogtest.New()
	m.Registry, err = Open(Config{Declared: m.declared, Store: disk, Catalog: m.cluster.Catalog, BootID: m.bootID, Log: slog.New(slog.DiscardHandler)})
	m.ok(err)
	m.cluster.Join("self", "127.0.0.1")
	m.Write(m.Entries()...)
	m.cluster.Observe(func(item api.Item) { m.items = append(m.items, item.Type) })
	m.Start(m)
}

func (m *member) crash() {
	m.Close()
	m.store.Close()
}

func (m *member) restart(meanwhile ...func()) {
	m.Close()
	m.ok(m.HandOver())
	m.store.Close()
	for _, do := range meanwhile {
		do()
	}
	m.start()
}

func (m *member) Write(entries ...swim.Entry) { m.cluster.Write("self", entries...) }
func (m *member) Addr() netip.AddrPort        { return netip.MustParseAddrPort("127.0.0.1:7950") }

func (m *member) ok(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) equal(got, want any) {
	m.t.Helper()
	if !reflect.DeepEqual(got, want) {
		m.t.Errorf("got %+v, want %+v", got, want)
	}
}

func (m *member) refused(err, kind error, text string) {
	m.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		m.t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func (m *member) add(id string, reg api.Registration) {
	m.t.Helper()
	m.ok(errorOf(m.Register(id, reg)))
}

func (m *member) hold(id string) *Hold {
	m.t.Helper()
	hold, err := m.Hold(id, web)
	m.ok(err)
	return hold
}

// serves checks the catalog's instances of web, written as ids with a ! before unhealthy ones.
func (m *member) serves(want string) {
	m.t.Helper()
	synctest.Wait()
	var got []string
	if service := m.catalog.Service("web"); service != nil {
		for _, in := range service.All {
			got = append(got, map[bool]string{false: "!"}[in.Healthy]+in.ID)
		}
	}
	m.equal(strings.Join(got, " "), want)
}

func (m *member) published() api.Member { return m.catalog.Member("self").Member }

func (m *member) disk() string {
	data, err := os.ReadFile(filepath.Join(m.dir, "state.db"))
	m.ok(err)
	return string(data)
}

func errorOf[T any](_ T, err error) error { return err }

func ended(h *Hold) bool {
	select {
	case <-h.Ended():
		return true
	default:
		return false
	}
}

func TestWhatTheAPIAcknowledgedSurvivesACrash(t *testing.T) {
	inBubble(t, Declared{Tags: tags{"zone": "a", "rack": "1"}}, func(m *member) {
		m.add("Kept", api.Registration{Name: "web", Port: 80, Weight: new(0), Tags: []string{"v2"}, Meta: tags{"k": "v"}})
		m.add("gone", web)
		m.ok(m.Deregister("GONE"))
		m.hold("held")
		m.ok(errorOf(m.PatchTags(map[string]*string{"rack": nil, "empty": new("")})))
		m.ok(errorOf(m.Drain("new disk")))
		before := m.Instances()[1:]

		m.crash()
		m.start()
		m.equal(m.Instances(), before)
		m.serves("!kept")
		m.equal(m.published().Tags, tags{"zone": "a", "empty": ""})
		m.equal(m.published().DrainReason, "new disk")

		m.ok(m.Undrain())
		m.crash()
		m.start()
		m.serves("kept")
	})
}

func TestARefusedWriteChangesNothingAndHealthGoesOn(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		m.add("a", leased)
		m.store.Close()
		for _, err := range []error{
			errorOf(m.Register("b", web)), m.Deregister("a"), errorOf(m.Drain("")), errorOf(m.PatchTags(map[string]*string{"k": new("v")})),
		} {
			m.refused(err, ErrStorage, "cannot write")
		}
		m.equal(len(m.items), 0)
		m.ok(m.Heartbeat("a", ""))
		m.hold("held")
		m.serves("a held")
	})
}

func TestBadRegistrationsAreRefused(t *testing.T) {
	inBubble(t, Declared{Services: services{"file": web}}, func(m *member) {
		m.refused(errorOf(m.Register("a", api.Registration{Port: 99999})), ErrInvalid, "99999")
		m.refused(errorOf(m.Register("a", api.Registration{Port: 1, Check: &api.Check{}})), ErrInvalid, "exactly one")
		command := api.Registration{Port: 1, Check: &api.Check{Command: api.Command{"true"}}}
		m.refused(errorOf(m.Register("a", command)), ErrForbidden, "config file only")
		m.refused(errorOf(m.Hold("a", command)), ErrForbidden, "config file only")
		m.refused(errorOf(m.Register("FILE", web)), ErrConflict, "config file")
		m.refused(m.Deregister("file"), ErrConflict, "config file")
		m.refused(m.Heartbeat("file", ""), ErrConflict, "no ttl")
		m.refused(m.Heartbeat("a", ""), ErrNotFound, `"a"`)
		m.refused(errorOf(m.PatchTags(map[string]*string{"k": new(strings.Repeat("x", 17<<10))})), ErrLimit, "16 KiB")
		m.serves("file")
	})
}

func TestAtTheLimitOfInstancesOnlyNewOnesAreRefused(t *testing.T) {
	declared := Declared{Services: services{}}
	for i := range 999 {
		declared.Services[fmt.Sprint("db", i)] = api.Registration{Port: 1}
	}
	inBubble(t, declared, func(m *member) {
		m.add("a", web)
		m.refused(errorOf(m.Register("b", web)), ErrLimit, "1001 instances and the limit is 1000")
		m.add("a", leased)
		declared.Services["one-more"] = web
		if err := m.Reload(declared); err == nil {
			t.Error("a reload passed the limit")
		}
		m.serves("a")
	})
}

func TestRepeatsAndCheckResultsTouchNeitherDiskNorFeed(t *testing.T) {
	inBubble(t, Declared{Tags: tags{"k": "v"}, Services: services{"file": web}}, func(m *member) {
		m.add("a", leased)
		disk := m.disk()
		m.ok(m.Heartbeat("a", ""))
		m.add("A", leased)
		m.ok(m.Heartbeat("a", "another note"))
		m.ok(errorOf(m.PatchTags(map[string]*string{"k": new("v"), "absent": nil})))
		m.ok(m.Reload(m.declared))
		m.equal(m.items, []api.ItemType{api.ServiceUp})
		m.equal(m.disk() == disk, true)
	})
}

func TestAnOlderHoldDoesNotWithdrawANewerOne(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		older, newer := m.hold("a"), m.hold("a")
		older.Release()
		m.equal([]bool{ended(older), ended(newer)}, []bool{true, false})
		m.serves("a")
		newer.Release()
		m.serves("")
		m.equal(m.items, []api.ItemType{api.ServiceUp, api.ServiceDown})
	})
}

func TestAHoldAndADurableRegistrationReplaceEachOther(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		m.add("held", web)
		m.hold("held")
		replaced := m.hold("durable")
		m.add("durable", web)
		replaced.Release()
		m.serves("durable held")
		m.crash()
		m.start()
		m.serves("durable")
	})
}

func TestHoldersHaveFiveSecondsAfterARestart(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		first, second := m.hold("back"), m.hold("lost")
		m.restart(first.Release, second.Release) // their streams close with the agent
		time.Sleep(holderGrace - time.Millisecond)
		m.serves("back lost")
		m.hold("back")
		time.Sleep(time.Millisecond)
		m.serves("back")
		m.equal(m.items, []api.ItemType{api.ServiceUp, api.ServiceUp, api.ServiceDown})
	})
}

func TestOnlyAPromptRestartKeepsHealth(t *testing.T) {
	for want, restarts := range map[string][]func(*member){
		"api file !sick": {func(m *member) { m.restart() }},
		"!api !file !sick": {
			func(m *member) { m.restart(func() { m.bootID = "second" }) },
			func(m *member) { m.restart(func() { time.Sleep(2 * handoverLife) }) },
			func(m *member) { m.restart(); m.crash(); m.start() }, // a handover is used once
		},
	} {
		for _, restart := range restarts {
			inBubble(t, Declared{Services: services{"file": leased}}, func(m *member) {
				m.add("api", leased)
				m.add("sick", leased)
				m.ok(cmp.Or(m.Heartbeat("api", ""), m.Heartbeat("file", "")))
				restart(m)
				m.serves(want)
				time.Sleep(10 * time.Second)
				m.serves("!api !file !sick")
			})
		}
	}
}

func TestAReloadKeepsHealthUnlessTheInstanceMoved(t *testing.T) {
	inBubble(t, Declared{Services: services{"dropped": web, "moved": leased, "retimed": leased}}, func(m *member) {
		m.ok(cmp.Or(m.Heartbeat("moved", ""), m.Heartbeat("retimed", "")))
		m.add("taken", web)
		moved, retimed := leased, leased
		moved.Port, retimed.Check = 81, &api.Check{TTL: api.Duration(time.Minute)}
		m.ok(m.Reload(Declared{Services: services{"moved": moved, "retimed": retimed, "taken": web}}))
		time.Sleep(30 * time.Second)
		m.serves("!moved retimed taken")

		m.declared = Declared{}
		m.restart()
		m.serves("") // the file took "taken" over for good
	})
}

func TestTheLaterChangeToATagWins(t *testing.T) {
	inBubble(t, Declared{Tags: tags{"a": "file", "b": "file"}}, func(m *member) {
		m.ok(errorOf(m.PatchTags(map[string]*string{"a": new("api"), "b": new("api")})))
		m.ok(m.Reload(Declared{Tags: tags{"a": "file", "b": "edited"}}))
		m.equal(m.published().Tags, tags{"a": "api", "b": "edited"})
		m.restart() // with the first file again
		m.equal(m.published().Tags, tags{"a": "api", "b": "file"})
	})
}

func TestAnInstanceExpiresOnlyIfItStaysUnhealthy(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		expiring := leased
		expiring.Check = &api.Check{TTL: leased.Check.TTL, ExpireAfter: api.Duration(time.Minute)}
		m.add("never-up", expiring)
		m.add("revived", expiring)
		time.Sleep(59 * time.Second)
		m.ok(m.Heartbeat("revived", ""))
		time.Sleep(69 * time.Second)
		m.serves("!revived")
		time.Sleep(time.Second)
		m.serves("")
		m.restart()
		m.serves("")
	})
}

func TestDrainNamesTheServicesItEmpties(t *testing.T) {
	inBubble(t, Declared{Services: services{"w1": web, "w2": web, "shared": {Port: 1}, "sick": {Port: 1, Check: leased.Check}}}, func(m *member) {
		m.cluster.Join("other", "127.0.0.2")
		m.cluster.Register("other", catalog.Spec{ID: "shared", Port: 1})
		emptied, err := m.Drain("")
		m.ok(err)
		m.equal(emptied, []string{"web"})
	})
}

func TestAStuckDiskDelaysNeitherHealthNorAReleasedHold(t *testing.T) {
	inBubble(t, Declared{}, func(m *member) {
		m.add("leased", leased)
		held := m.hold("held")
		unstick := make(chan struct{})
		defer close(unstick)
		go func() {
			stuck := func(*bbolt.Tx) error { <-unstick; return nil }
			if err := m.setDrain(stuck, nil, catalog.DrainEntry(false, "")); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		held.Release()
		m.ok(m.Heartbeat("leased", ""))
		m.serves("leased")
	})
}
