package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
)

var lan = Network{Delay: 300 * time.Microsecond, Jitter: 400 * time.Microsecond}

// world is a cluster with a record of every change of status that any member saw.
type world struct {
	*Cluster
	t    *testing.T
	seen []sighting
}

type sighting struct {
	at       swim.Time
	observer *Host
	member   *swim.Member
}

func (s sighting) String() string {
	return fmt.Sprintf("at %v %s saw %s %v (%+v)", s.at, s.observer.Name, s.member.Name, s.member.State.Status, s.member.State.Verdict)
}

func newWorld(t *testing.T, config Config) *world {
	t.Helper()
	if config.Network.Delay == 0 {
		config.Network.Delay, config.Network.Jitter = lan.Delay, lan.Jitter
	}
	w := &world{Cluster: New(config), t: t}
	w.OnChange = func(observer *Host, c swim.Change) {
		if c.Old != nil && c.Old.State.Status != c.New.State.Status {
			w.seen = append(w.seen, sighting{w.Now(), observer, c.New})
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the seed was %d", config.Seed)
		}
	})
	return w
}

// settled returns n members that have been idle together for some periods.
func settled(t *testing.T, n int, config Config) *world {
	t.Helper()
	w := newWorld(t, config)
	w.Add(n)
	w.StartConverged()
	w.Run(10*second + time.Duration(w.Rand.Int64N(int64(second))))
	return w
}

// eachSize runs a test on the smallest clusters, which have few or no witnesses, and on a usual one.
func eachSize(t *testing.T, test func(*testing.T, *world)) {
	for _, n := range []int{2, 3, 32} {
		t.Run(fmt.Sprint(n, " members"), func(t *testing.T) {
			for seed := range uint64(3) {
				test(t, settled(t, n, Config{Seed: seed, Decode: true}))
			}
		})
	}
}

func addrs(hosts ...*Host) (list []netip.AddrPort) {
	for _, h := range hosts {
		list = append(list, h.Addr)
	}
	return list
}

func entry(key, value string) swim.Entry { return swim.Entry{Key: key, Value: []byte(value)} }

// converges returns how long the cluster took to hold one right view.
func (w *world) converges(limit time.Duration) time.Duration {
	w.t.Helper()
	start := w.Now()
	if !w.RunUntil(min(limit/50, 50*ms), limit, func() bool { return w.Converged() == nil }) {
		w.t.Fatalf("not converged within %v: %v", limit, w.Converged())
	}
	return w.Now() - start
}

// sightings returns the times that a member was seen to take a status, of those for which about is true.
func (w *world) sightings(status swim.Status, about func(name string) bool) []sighting {
	return slices.DeleteFunc(slices.Clone(w.seen), func(s sighting) bool { return s.member.State.Status != status || !about(s.member.Name) })
}

func only(h *Host) func(string) bool { return func(name string) bool { return name == h.Name } }

// nobodyFailed checks that no member saw any but the given ones fail.
func (w *world) nobodyFailed(but ...*Host) {
	w.t.Helper()
	if failed := w.sightings(swim.Failed, func(name string) bool {
		return !slices.ContainsFunc(but, func(h *Host) bool { return h.Name == name })
	}); len(failed) > 0 {
		w.t.Fatalf("%d false reports, the first: %v", len(failed), failed[0])
	}
}

// everyoneHolds checks the status that each running agent holds of a name.
func (w *world) everyoneHolds(name string, status swim.Status) {
	w.t.Helper()
	for _, h := range w.Running() {
		if m := h.View(name); m == nil || m.State.Status != status {
			w.t.Fatalf("%s holds %s as %+v, want %v", h.Name, name, m, status)
		}
	}
}

// traffic returns the bytes a second that each running member sends over the next while.
func (w *world) traffic(d time.Duration) float64 {
	before := w.BytesSent()
	w.Run(d)
	return float64(w.BytesSent()-before) / d.Seconds() / float64(len(w.Running()))
}

// idleTraffic is a ping and an ack a second, with their headers and seals, for each pair of members and each one left over.
func (w *world) idleTraffic() float64 {
	n := float64(len(w.Running()))
	return (n + 1) / 2 * 245 / n
}

func (w *world) isIdle() {
	w.t.Helper()
	// Redialling the failed and stale seeds never quite stops.
	const searching = 25
	if rate := w.traffic(2 * minute); rate > w.idleTraffic()+searching {
		w.t.Fatalf("each member sends %.0f B/s, and idle is %.0f", rate, w.idleTraffic())
	}
}

var cut = Link{Loss: 1}

// watcher returns the member that holds a stream to h.
func (w *world) watcher(h *Host) *Host {
	table := h.Node().Table()
	return w.byAddr[table.After(table.Self().ID, table.Live()-1).Addr]
}
