package feed

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

var everything = catalog.Selection{Members: true, Instances: true}

func newFeed() (*catalogtest.Cluster, *Feed) {
	c := catalogtest.New()
	f := New(c.Catalog)
	c.Join("a", "10.0.0.1")
	return c, f
}

// churn makes n items about the service "busy".
func churn(c *catalogtest.Cluster, n int) {
	for range n {
		c.Register("a", catalog.Spec{ID: "busy", Port: 1 + int(c.Lamport%60000)})
	}
}

// drain reads as a stream does, for as long as the subscription is ready.
func drain(s *Subscription) (frames []Frame) {
	for {
		select {
		case <-s.Ready():
			frames = append(frames, s.Next()...)
		default:
			return frames
		}
	}
}

func decode(t rapid.TB, frame Frame) (item api.Item) {
	t.Helper()
	if err := json.Unmarshal(frame.JSON, &item); err != nil {
		t.Fatal(err)
	}
	return item
}

func wantTypes(t *testing.T, frames []Frame, want ...api.ItemType) {
	t.Helper()
	var got []api.ItemType
	for _, frame := range frames {
		got = append(got, decode(t, frame).Type)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestASnapshotHoldsWhatWasAskedForEvenIfEmpty(t *testing.T) {
	_, f := newFeed()
	got := string(drain(f.Subscribe(catalog.Selection{Instances: true}, ""))[0].JSON)
	if !strings.HasPrefix(got, `{"type":"snapshot","lamport":1,"origin":"a","time":"`) || !strings.HasSuffix(got, `Z","instances":[]}`) {
		t.Errorf("got %s", got)
	}
}

func TestAStreamWaitsForTheFirstSync(t *testing.T) {
	c := catalogtest.Unsynced()
	s := New(c.Catalog).Subscribe(everything, "")
	c.Join("a", "10.0.0.1")
	wantTypes(t, append(drain(s), s.Next()...))
	c.MarkSynced()
	wantTypes(t, drain(s), api.Snapshot)
}

func TestACursorResumesJustAfterItsItem(t *testing.T) {
	c, f := newFeed()
	s := f.Subscribe(everything, "")
	frames := drain(s)
	churn(c, 1)
	c.Join("b", "10.0.0.2")
	frames = append(frames, drain(s)...)
	wantTypes(t, frames, api.Snapshot, api.ServiceUp, api.MemberJoined)
	for i, frame := range frames {
		got := drain(f.Subscribe(everything, frame.Cursor))
		if !slices.EqualFunc(got, frames[i+1:], func(a, b Frame) bool { return a.Cursor == b.Cursor && &a.JSON[0] == &b.JSON[0] }) {
			t.Errorf("after frame %d got %v, want the very bytes of %v", i, got, frames[i+1:])
		}
	}
}

func TestACursorThatCannotBeResumedGivesASnapshot(t *testing.T) {
	c, f := newFeed()
	expired := drain(f.Subscribe(everything, ""))[0].Cursor
	churn(c, keptItems+1)
	_, other := newFeed()
	for name, cursor := range map[string]string{
		"expired": expired, "future": f.catalogRing.cursor(f.catalogRing.end() + 1), "foreign": other.catalogRing.cursor(f.catalogRing.end()), "junk": "?", "bare": "6bl",
	} {
		t.Run(name, func(t *testing.T) { wantTypes(t, drain(f.Subscribe(everything, cursor)), api.Snapshot) })
	}
}

func TestAReaderThatStopsCostsNothingAndThenCatchesUp(t *testing.T) {
	c, f := newFeed()
	s := f.Subscribe(everything, "")
	drain(s)
	churn(c, keptItems)
	if got := len(drain(s)); got != keptItems {
		t.Fatalf("got %d items of a full ring of %d", got, keptItems)
	}
	churn(c, keptItems+1)
	if len(f.catalogRing.entries) != keptItems || slices.ContainsFunc(f.catalogRing.entries, func(e *entry) bool { return e.encoded != nil }) {
		t.Errorf("the ring holds %d items, or encoded one that nobody read", len(f.catalogRing.entries))
	}
	wantTypes(t, drain(s), api.Snapshot)
	s.Close()
	if len(f.catalogRing.waiting) != 0 {
		t.Errorf("a closed subscription is still held: %v", f.catalogRing.waiting)
	}
}

func TestUnrelatedChangesNeitherWakeAFilteredReaderNorExpireIt(t *testing.T) {
	c, f := newFeed()
	web := f.Subscribe(catalog.Selection{Instances: true, Services: []string{"Web"}}, "")
	members := f.Subscribe(catalog.Selection{Members: true}, "")
	c.Register("a", catalog.Spec{ID: "web", Port: 80})
	drain(web)
	drain(members)
	churn(c, keptItems+1)
	c.Register("a", catalog.Spec{ID: "WEB", Port: 80})
	if len(web.Ready())+len(members.Ready()) != 0 {
		t.Error("a reader was woken")
	}
	c.Register("a", catalog.Spec{ID: "web", Port: 81})
	churn(c, 1)
	wantTypes(t, drain(web), api.ServiceUpdated)
}

// mirror is the state of a reader that does what the items say.
type mirror struct {
	members   map[string]api.Member
	instances map[string]api.Instance
	stamps    map[string]uint64
}

// apply fails on an item that does not follow from what is held.
func (m *mirror) apply(t rapid.TB, item api.Item) {
	t.Helper()
	key := func(in *api.Instance) string { return in.Member + "/" + in.ID }
	if item.Type == api.Snapshot {
		*m = mirror{map[string]api.Member{}, map[string]api.Instance{}, map[string]uint64{}}
		for _, member := range item.Members {
			m.members[member.Name] = *member
		}
		for _, in := range item.Instances {
			m.instances[key(in)] = *in
		}
		return
	}
	var subject string
	if in := item.Instance; in != nil {
		subject = key(in)
		if _, held := m.instances[subject]; held == (item.Type == api.ServiceUp) {
			t.Fatalf("%s for %s, held: %v", item.Type, subject, held)
		}
		if m.instances[subject] = *in; item.Type == api.ServiceDown {
			delete(m.instances, subject)
		}
	} else {
		subject = item.Member.Name
		if m.members[subject] = *item.Member; item.Type == api.MemberRemoved {
			delete(m.members, subject)
		}
	}
	if item.Lamport < m.stamps[subject] {
		t.Fatalf("the stamp of %s fell from %d to %d", subject, m.stamps[subject], item.Lamport)
	}
	m.stamps[subject] = item.Lamport
}

func TestASnapshotAndItsItemsAddUpToTheCatalog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, f := newFeed()
		sel := rapid.SampledFrom([]catalog.Selection{
			everything, {Members: true}, {Instances: true, Services: []string{"web", "WEB"}},
		}).Draw(t, "selection")
		s, cursor := f.Subscribe(sel, ""), ""
		var held mirror
		t.Repeat(map[string]func(*rapid.T){
			"change":       c.RandomChange,
			"change again": c.RandomChange,
			"reconnect":    func(*rapid.T) { s.Close(); s = f.Subscribe(sel, cursor) },
			"read": func(t *rapid.T) {
				for _, frame := range drain(s) {
					held.apply(t, decode(t, frame))
					cursor = frame.Cursor
				}
				var want mirror
				want.apply(t, decode(t, drain(f.Subscribe(sel, ""))[0]))
				if !reflect.DeepEqual(held.members, want.members) || !reflect.DeepEqual(held.instances, want.instances) {
					t.Fatalf("the reader holds %+v\nthe catalog holds %+v", held, want)
				}
			},
		})
	})
}

func TestNoChangeFallsBetweenASnapshotAndTheStream(t *testing.T) {
	c, f := newFeed()
	churn(c, 1)
	const last = 5000 // the ring holds them all
	done := make(chan struct{})
	go func() {
		defer close(done)
		churn(c, last-2)
	}()
	for stamp := uint64(0); stamp < last; {
		s := f.Subscribe(everything, "")
		snapshot := decode(t, s.Next()[0])
		if stamp = snapshot.Lamport; uint64(snapshot.Instances[0].Port) != stamp {
			t.Fatalf("the snapshot stamped %d has port %d", stamp, snapshot.Instances[0].Port)
		}
		if stamp < last {
			<-s.Ready()
			if next := decode(t, s.Next()[0]); next.Lamport != stamp+1 {
				t.Fatalf("the snapshot stamped %d is followed by %d", stamp, next.Lamport)
			}
		}
		s.Close()
	}
	<-done
}
