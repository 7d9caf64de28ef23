package gossip

import (
	"math"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/sim"
	"github.com/swimd/swimd/swim"
)

// stopped returns a simulated cluster whose first member has just saved its state and exited.
func stopped(how swim.Status) *sim.Cluster {
	c := sim.New(sim.Config{Network: sim.Network{Delay: time.Millisecond}, Decode: true})
	c.Add(3)[1].Entries = []swim.Entry{{Key: "tzone", Value: []byte("a")}}
	c.StartConverged()
	c.Hosts[2].Depart(swim.Left)
	c.Run(10 * time.Millisecond)
	c.Hosts[0].Depart(how)
	c.Run(10 * time.Millisecond)
	return c
}

// FuzzSavedState starts a member from any saved state that load accepts.
func FuzzSavedState(f *testing.F) {
	for _, how := range []swim.Status{swim.Restarting, swim.Left} {
		data, err := cbor.Marshal(saved{Memory: stopped(how).Hosts[0].Disk.Memory, At: time.Now().UnixMilli()})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	// With so long a period a saved table never goes stale, so a kept input goes on testing the same.
	patient := swim.Timing{ProbePeriod: math.MaxInt64 / 100}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, 16<<20+1000*len(data))
		memory, err := load(data, patient)
		if err != nil {
			return
		}
		c := stopped(swim.Restarting)
		h := c.Hosts[0]
		h.Disk.Memory = memory
		h.Start(c.Hosts[1].Addr)
		c.Run(3 * time.Second)
		if h.Node() != nil && !h.Node().Memory(c.Now()).Valid() {
			t.Fatal("the member would save a state that it cannot load")
		}
	})
}
