package sim

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/swimd/swimd/swim"
)

func TestFailedMemberReturnsAtOnceFromAnywhere(t *testing.T) {
	for name, keepsDisk := range map[string]bool{"with its data folder": true, "with an empty one": false} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, 8, Config{Decode: true})
			old, moved := w.Hosts[1], w.Add(1)[0]
			for range 3 { // so that its generation is well above a new folder's
				old.Kill()
				w.Run(second)
				old.Start(w.Hosts[0].Addr)
				w.converges(50 * ms)
				w.Run(second)
			}
			old.Kill()
			w.converges(100 * ms)
			if moved.Name = old.Name; keepsDisk {
				moved.Disk = old.Disk
			}
			moved.Start(w.Hosts[0].Addr)
			w.converges(20 * ms)
		})
	}
}

func TestNewRunDisplacesOneThatFailsAProbe(t *testing.T) {
	w := settled(t, 8, Config{Decode: true})
	old, moved := w.Hosts[1], w.Add(1)[0]
	old.PowerOff()
	moved.Name = old.Name
	moved.Start(w.Hosts[0].Addr)
	w.converges(2500 * ms)
}

func TestIncumbentKeepsItsName(t *testing.T) {
	for name, clone := range map[string]bool{"against a namesake": false, "against a clone": true} {
		t.Run(name, func(t *testing.T) {
			for seed := range 2 { // through a third member, and through the incumbent itself
				w := settled(t, 8, Config{Decode: true})
				incumbent, newcomer := w.Hosts[1], w.Add(1)[0]
				if newcomer.Name = incumbent.Name; clone {
					incumbent.agent.save()
					newcomer.Disk = incumbent.Disk
				}
				w.OnChange = func(observer *Host, c swim.Change) {
					if observer != newcomer {
						t.Fatalf("%s saw %+v", observer.Name, c.New)
					}
				}
				newcomer.Start(w.Hosts[seed].Addr)
				w.Run(minute)
				if newcomer.LostNameTo != incumbent.Addr || newcomer.Node() != nil {
					t.Fatalf("the newcomer lost its name to %v", newcomer.LostNameTo)
				}
				w.converges(ms)
			}
		})
	}
}

func TestNameClashAcrossAPartitionHasOneWinner(t *testing.T) {
	for seed := range uint64(10) {
		w := settled(t, 8, Config{Seed: seed, Decode: true})
		old, newer := w.Hosts[1], w.Add(1)[0]
		w.Network.Link = Partition(func(host int) bool { return host < 4 })
		w.Run(30 * second)
		newer.Name = old.Name
		newer.Start(w.Hosts[5].Addr)
		w.Run(5 * second)
		w.Network.Link = nil
		w.Run(10 * second)
		w.converges(second)
		if old.LostNameTo != newer.Addr || newer.Node() == nil {
			t.Fatalf("the older run lost its name to %v, the newer to %v", old.LostNameTo, newer.LostNameTo)
		}
	}
}

func TestStrangerAtAReusedAddressKeepsNobodyAliveAndMergesNothing(t *testing.T) {
	w := settled(t, 8, Config{Decode: true})
	h, name := w.Hosts[1], w.Hosts[1].Name
	h.PowerOff()
	h.Name, h.Disk = "stranger", Disk{}
	h.Start()
	w.Run(20 * second)
	if m := w.Hosts[0].View(name); m.State.Status != swim.Failed {
		t.Fatalf("the old owner is %v", m.State.Status)
	}
	w.Hosts[2].Depart(swim.Left) // and it comes back remembering that address
	w.Run(second)
	w.Hosts[2].Start()
	w.Run(10 * minute)
	if len(h.Node().Table().All()) != 1 || w.Hosts[0].View("stranger") != nil {
		t.Fatal("the stranger was merged")
	}
}

func TestWholeClusterRestartsFromRememberedPeers(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, Config{Seed: seed, Decode: true})
		gone := w.Add(1)[0]
		gone.Start()
		for _, h := range w.Add(12) {
			h.Start(gone.Addr)
		}
		w.converges(5 * second)
		gone.PowerOff()
		for _, h := range w.Hosts[1:] {
			h.agent.save()
			h.Kill() // each death starts verdicts that are still going round when it returns
			w.After(swim.Time(w.Rand.IntN(3000))*ms, func() { h.Start(gone.Addr) })
			w.Run(swim.Time(w.Rand.IntN(200)) * ms)
		}
		w.Run(3 * second)
		w.converges(20 * second)
	}
}

func TestSleeperBringsNothingBack(t *testing.T) {
	for name, sleep := range map[string]swim.Time{"while the removal is remembered": minute, "after it is forgotten": 70 * minute} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, 16, Config{Decode: true})
			sleeper, dead, owner := w.Hosts[0], w.Hosts[1], w.Hosts[2]
			owner.Write(entry("service", "web"))
			w.converges(second)
			w.Network.Link = OneHost(sleeper, cut, cut)
			sleeper.Pause(sleep)
			dead.Kill()
			owner.Write(swim.Entry{Key: "service", Deleted: true})
			w.Run(20 * second)
			owner.Do(func(d *swim.Detector) {
				if err := d.Forget(swim.IDOf(dead.Name)); err != nil {
					t.Fatal(err)
				}
			})
			w.Run(sleep - 20*second)
			w.OnChange = func(observer *Host, c swim.Change) {
				if _, back := c.New.Data.Get("service"); observer != sleeper && (back || c.New.Name == dead.Name) {
					t.Fatalf("%s saw %+v", observer.Name, c.New)
				}
			}
			w.Network.Link = nil
			w.converges(10 * second)
			w.Run(minute)
		})
	}
}

func TestOnlyAMemberThatIsGoneCanBeForgotten(t *testing.T) {
	w := settled(t, 4, Config{Decode: true})
	w.Hosts[1].Kill()
	w.converges(second)
	for name, want := range map[string]error{"node-1": nil, "node-2": swim.ErrMemberLive, "node-0": swim.ErrMemberLive, "nobody": swim.ErrUnknownMember} {
		w.Hosts[0].Do(func(d *swim.Detector) {
			if err := d.Forget(swim.IDOf(name)); !errors.Is(err, want) {
				t.Errorf("forgetting %s: %v, want %v", name, err, want)
			}
		})
	}
	w.Run(10 * ms)
	w.everyoneHolds("node-1", swim.Removed)
	w.Hosts[1].Start(w.Hosts[2].Addr)
	w.converges(20 * ms)
}

func TestRelayingNeverExtendsATombstone(t *testing.T) {
	w := settled(t, 3, Config{Decode: true})
	left := w.Hosts[0]
	left.Depart(swim.Left)
	for range 5 { // each newcomer hears of it from the one before
		w.Run(11 * minute)
		seed := w.Hosts[len(w.Hosts)-1]
		w.Add(1)[0].Start(seed.Addr)
	}
	w.Run(4 * minute)
	w.everyoneHolds(left.Name, swim.Left)
	w.Run(minute + 10*second)
	for _, h := range w.Running() {
		if h.View(left.Name) != nil {
			t.Fatalf("%s still lists it after an hour", h.Name)
		}
	}
}

func TestUnreachableAdvertisedAddressIsReportedAndNotAdmitted(t *testing.T) {
	w := settled(t, 4, Config{Decode: true})
	h, seed := w.Add(1)[0], w.Hosts[0].Addr
	h.Advertise = netip.MustParseAddrPort("192.0.2.1:7950")
	h.Start(seed)
	w.Run(2 * second)
	if h.Greetings[seed] != swim.NotCalledBack || h.Synced || w.Hosts[0].View(h.Name) != nil {
		t.Fatalf("the outcome is %v", h.Greetings)
	}
}

func TestJoinFindsTheOneLiveSeedAmongStaleOnes(t *testing.T) {
	w := settled(t, 4, Config{})
	stale, h := w.Add(2000), w.Add(1)[0]
	for _, s := range stale[:1000] {
		s.PowerOff()
	}
	h.Start(append(addrs(stale...), h.Addr, w.Hosts[0].Addr)...)
	if w.Run(second); h.BytesSent > 10_000 || len(h.agent.streams) > 8 {
		t.Fatalf("%d bytes and %d dials in the first second", h.BytesSent, len(h.agent.streams))
	}
	if !w.RunUntil(second, 10*minute, func() bool { return h.Synced }) {
		t.Fatal("it never joined")
	}
	w.converges(second)
}

func TestJoinWaitsForASeedThatStartsLater(t *testing.T) {
	w := newWorld(t, Config{Decode: true})
	early, late := w.Add(1)[0], w.Add(1)[0]
	early.Start(early.Addr, late.Addr)
	if w.Run(10 * minute); early.Synced {
		t.Fatal("reaching itself counted as a join")
	}
	late.Start()
	w.converges(6 * second)
}

func TestClustersThatFormedApartMergeThroughASeed(t *testing.T) {
	w := newWorld(t, Config{Decode: true})
	w.Network.Link = Partition(func(host int) bool { return host%2 == 0 })
	for _, h := range w.Add(16) {
		h.Start(addrs(w.Hosts[:2]...)...)
	}
	w.Run(5 * minute)
	w.Network.Link = nil
	w.converges(70 * second)
	w.nobodyFailed()
	w.Run(2 * minute)
	w.isIdle()
}
