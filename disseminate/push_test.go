package disseminate

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/swim"
)

// deafHost lets a detector be used for its table alone.
type deafHost struct{ swim.Host }

func (deafHost) Stamp() uint64       { return 1 }
func (deafHost) Changed(swim.Change) {}

func numberedMembers(n int) (members []*swim.Member) {
	for i := range n {
		name := fmt.Sprint("member-", i)
		members = append(members, &swim.Member{ID: swim.IDOf(name), Name: name, Data: swim.Data{Version: 1}})
	}
	return members
}

func tableOf(self *swim.Member, members []*swim.Member) *swim.Table {
	d := swim.New(0, swim.Config{Name: self.Name, Timing: swim.LAN(), Rand: rand.New(rand.NewPCG(1, 1))}, deafHost{})
	d.Restore(members)
	return d.Table()
}

// pushRecorder is a network that keeps the pushes sent on it.
type pushRecorder struct{ pushes []*Push }

func (r *pushRecorder) Spread(_ swim.Route, m Message) {
	if m.Push != nil {
		r.pushes = append(r.pushes, m.Push)
	}
}
func (*pushRecorder) Route(addr netip.AddrPort, _ int) swim.Route { return swim.Route{Addr: addr} }
func (*pushRecorder) Timeout() time.Duration                      { return time.Second }

func TestTreeReachesEachMemberOnceInLogarithmicDepth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := numberedMembers(rapid.IntRange(1, 64).Draw(t, "members"))
		reached := map[swim.ID]int{}
		var cover func(m *swim.Member, until swim.ID, depth int)
		cover = func(m *swim.Member, until swim.ID, depth int) {
			if reached[m.ID]++; depth > 3 {
				t.Fatalf("%s is %d hops down", m.Name, depth)
			}
			for child, end := range children(tableOf(m, members), until) {
				cover(child, end, depth+1)
			}
		}
		root := rapid.SampledFrom(members).Draw(t, "root")
		cover(root, root.ID, 0)
		for _, m := range members {
			if reached[m.ID] != 1 {
				t.Fatalf("%s was reached %d times", m.Name, reached[m.ID])
			}
		}
	})
}

func TestMembershipGoesBeforeEntriesThatWereWaiting(t *testing.T) {
	members, net := numberedMembers(50), &pushRecorder{}
	child := members[1]
	pusher := NewPusher(tableOf(members[0], members[:2]), net, 1000)
	for _, m := range members[2:] {
		entries := []*swim.Entry{{Key: "tag", Value: []byte(strings.Repeat("x", 800))}}
		pusher.Broadcast(&swim.Update{ID: m.ID, Data: swim.Data{Base: 1, Version: 2, Entries: entries}})
		pusher.Flush(0)
	}
	failed := members[40]
	pusher.Broadcast(&swim.Update{ID: failed.ID, State: swim.State{Status: swim.Failed}})
	pusher.Acknowledged(child.ID, net.pushes[0].Seq)
	pusher.Flush(0)
	if len(net.pushes) != window+1 {
		t.Fatalf("%d pushes were sent, want the window and one more", len(net.pushes))
	}
	if next := net.pushes[window].Parcels[0].Update; next.ID != failed.ID || next.State.Status != swim.Failed || next.Data.Version != 2 {
		t.Fatalf("the next to go was %+v, want the verdict merged with that member's entries", next)
	}
	if pending := pusher.Pending(); pending != 47 {
		t.Fatalf("%d parcels are pending, want one for each member not yet acknowledged", pending)
	}
}

func TestResentPushIsNotPassedOnTwice(t *testing.T) {
	members, net := numberedMembers(4), &pushRecorder{}
	table := tableOf(members[0], members)
	pusher := NewPusher(table, net, 1000)
	from := swim.Sender{ID: table.After(members[0].ID, 3).ID}
	push := &Push{To: members[0].ID, Seq: 1, Parcels: []Parcel{{Update: &swim.Update{ID: from.ID}, Until: from.ID}}}
	for range 3 {
		pusher.Receive(from, push)
		pusher.Flush(0)
	}
	if len(net.pushes) != 2 {
		t.Fatalf("%d pushes were sent to the two members of the arc", len(net.pushes))
	}
}

func TestPiggybackSendsTheLeastSentFirstAndThenStops(t *testing.T) {
	members := numberedMembers(15)
	piggyback := NewPiggyback(tableOf(members[0], members), 200) // room for two
	for _, m := range members[1:5] {
		piggyback.Add(swim.Change{New: m})
	}
	sends := map[string]int{}
	for packet := 1; packet < 100; packet++ {
		for _, u := range piggyback.Take(0) {
			sends[u.Name]++
		}
		if packet == 2 && len(sends) != 4 {
			t.Fatalf("after two packets the sends are %v, want each once", sends)
		}
	}
	for name, count := range sends {
		if want := sendsPerDoubling * 4; count != want {
			t.Errorf("%s was sent %d times, want %d", name, count, want)
		}
	}
}
