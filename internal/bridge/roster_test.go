package bridge

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/swim"
)

var start = time.Unix(1e9, 0)

// rig is a roster, and a catalog that takes its writes.
type rig struct {
	*roster
	cluster *catalogtest.Cluster
}

func newRig() rig {
	c := catalogtest.New()
	c.Join("agent", "10.0.0.1")
	return rig{newRoster(Settings{Name: "legacy", Rules: []Rule{{Name: "web", PortTag: "port"}}}, swim.LAN(), recordBudget), c}
}

func peerWith(name string, status swim.Status) peer {
	return peer{Name: name, Addr: netip.MustParseAddrPort("10.0.1.1:7946"), Tags: tags{"port": "80"}, Status: status}
}

// want checks the bridged members that the catalog lists, each as name/status.
func (r rig) want(t *testing.T, want string) {
	t.Helper()
	r.cluster.Write("agent", r.takeWrites()...)
	var got []string
	for _, m := range r.cluster.Members().All {
		if m.Source != "" {
			got = append(got, m.Name+"/"+string(m.Status))
		}
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

func TestMembersThatAreGoneStayListedForATime(t *testing.T) {
	r := newRig()
	for name, status := range map[string]swim.Status{"a": swim.Alive, "b": swim.Failed, "c": swim.Left, "d": swim.Failed, "e": swim.Left} {
		r.put(peerWith(name, status), start)
	}
	r.put(peerWith("d", swim.Alive), start)
	r.put(peerWith("e", swim.Removed), start)
	r.want(t, "a/alive b/failed c/left d/alive")
	r.sweep(start.Add(r.timing.KeepLeft))
	r.want(t, "a/alive b/failed d/alive")
	r.sweep(start.Add(r.timing.KeepFailed))
	r.want(t, "a/alive d/alive")
	if !r.sweepAt.IsZero() {
		t.Error("a sweep is due with nothing to sweep")
	}
}

func TestABridgeOutOfTouchSuspectsOnlyTheLive(t *testing.T) {
	r := newRig()
	r.put(peerWith("a", swim.Alive), start)
	r.put(peerWith("b", swim.Left), start)
	r.doubt(true)
	r.want(t, "a/suspect b/left")
	r.doubt(false)
	r.want(t, "a/alive b/left")
}

func TestAFullRosterDropsTheDeadFirstAndThenSaysSo(t *testing.T) {
	r := newRig()
	r.put(peerWith("a", swim.Alive), start)
	r.budget = r.bytes*2 + 10
	r.put(peerWith("b", swim.Failed), start)
	r.put(peerWith("c", swim.Alive), start)
	r.put(peerWith("d", swim.Alive), start)
	r.want(t, "a/alive c/alive")
	if got := r.problem(); !strings.Contains(got, `"d"`) || !strings.Contains(got, fmt.Sprint("the limit is ", r.budget)) {
		t.Errorf("the problem is %q", got)
	}
	if r.put(peerWith("d", swim.Left), start); r.problem() != "" {
		t.Errorf("the problem is still %q", r.problem())
	}
}

func TestChurnDoesNotGrowTheRosterForEver(t *testing.T) {
	r := newRig()
	for i := range swim.MaxGone + 10 {
		r.put(peerWith(fmt.Sprint(i), swim.Failed), start.Add(time.Duration(i)))
	}
	if _, oldest := r.members["0"]; oldest || len(r.members) > swim.MaxGone || len(r.members) < swim.MaxGone/2 {
		t.Errorf("%d are listed; the oldest too: %t", len(r.members), oldest)
	}
}

func TestABadMemberIsAProblemUntilItIsMended(t *testing.T) {
	r := newRig()
	badPort, badAddress := peerWith("a", swim.Alive), peerWith("b", swim.Alive)
	badPort.Tags, badAddress.Addr = tags{"port": "http"}, netip.AddrPort{}
	r.put(badPort, start)
	r.put(badAddress, start)
	r.want(t, "a/alive")
	if got := r.problem(); !strings.Contains(got, "(2 affected)") || !strings.Contains(got, `"a": its tag "port"`) {
		t.Errorf("the problem is %q", got)
	}
	r.put(peerWith("a", swim.Alive), start)
	r.put(peerWith("b", swim.Alive), start)
	r.want(t, "a/alive b/alive")
	if r.problem() != "" || len(r.cluster.Service("web").Healthy) != 2 {
		t.Errorf("the problem is %q, with %d instances", r.problem(), len(r.cluster.Service("web").Healthy))
	}
}

func TestARestartKeepsMembersUntilThePoolHasHadItsSay(t *testing.T) {
	before := newRig()
	odd := peerWith("a", swim.Alive)
	odd.Tags["\xff"] = "\xfe"
	for _, p := range []peer{odd, peerWith("b", swim.Alive), peerWith("c", swim.Left)} {
		before.put(p, start)
	}
	var saved handover
	data, err := cbor.Marshal(before.handOver(start))
	if err != nil || cbor.Unmarshal(data, &saved) != nil {
		t.Fatal("the handover does not survive the disk: ", err)
	}

	const grace = 10 * time.Second
	r := newRig()
	r.takeOver(saved, start, grace)
	r.want(t, "a/alive b/alive c/left")
	r.put(odd, start)
	r.sweep(start.Add(grace))
	r.want(t, "a/alive b/failed c/left")
	r.sweep(start.Add(r.timing.KeepLeft))
	r.want(t, "a/alive b/failed")

	late := newRig()
	late.takeOver(saved, start.Add(2*handoverLife), grace)
	late.want(t, "")
}
