package bridge

import (
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/swim"
)

// FuzzPool takes over any saved roster, and then hears of a member with any name and metadata.
// What the roster lists reaches the catalog, and the next run takes all of it over.
func FuzzPool(f *testing.F) {
	r := newRig()
	r.put(peerWith("web-1", swim.Alive), start)
	r.put(peerWith("Web 2\xff", swim.Failed), start)
	saved, err := cbor.Marshal(r.handOver(start))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(saved, "db-1", []byte(`{"port": 5432, "role": "db", "é": [1]}`))
	f.Add(saved, "\x1b[2J", []byte("\xff"))
	f.Fuzz(func(t *testing.T, saved []byte, name string, meta []byte) {
		fuzztest.BoundAllocation(t, 4<<20+2000*(len(saved)+len(name)+len(meta)))
		if err := api.CheckTopic(topicOf(name)); err != nil {
			t.Fatalf("an event named %q would be lost: %v", name, err)
		}
		var handed handover
		if cbor.Unmarshal(saved, &handed) != nil {
			handed = handover{}
		}
		p := peerWith(name, swim.Alive)
		p.Tags = metaTags(meta)
		first := rigAfter(handed)
		first.put(p, start)
		first.checkListed(t)

		saved, err := cbor.Marshal(first.handOver(start))
		if handed = (handover{}); err != nil || cbor.Unmarshal(saved, &handed) != nil {
			t.Fatalf("the roster cannot be handed over: %v", err)
		}
		next := rigAfter(handed)
		if next.checkListed(t); len(next.members) != len(first.members) || next.live != first.live {
			t.Fatalf("%+v was taken over as %+v", first.members, next.members)
		}
		next.sweep(start.Add(time.Hour))
		next.checkListed(t)
	})
}

func rigAfter(handed handover) rig {
	r := newRig()
	r.rules = append(r.rules, Rule{NameTag: "role", Port: 80, TagsFrom: []string{"meta"}})
	r.takeOver(handed, start, time.Minute)
	return r
}

// checkListed allows for names that differ only in case, which the catalog lists as one.
func (r rig) checkListed(t *testing.T) {
	r.cluster.Write("agent", r.takeWrites()...)
	listed := len(r.cluster.Members().All) - 1
	if listed > len(r.members) || listed == 0 && len(r.members) > 0 {
		t.Fatalf("the catalog lists %d of %+v", listed, r.members)
	}
}
