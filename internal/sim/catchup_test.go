package sim

import (
	"testing"

	"github.com/swimd/swimd/swim"
)

func TestMembersKilledUnderLoadCatchUpWithinAFewPeriods(t *testing.T) {
	eachStorm(t, 4**storms, func(t *testing.T, seed uint64, _ int) {
		p := newPress(t, 3+int(seed%3), Config{Seed: seed})
		busy := func(steps int) {
			for range steps {
				p.publish(oneOf(p.Cluster, p.Running()...), order{})
				p.Run(2 * ms)
			}
		}
		for range 12 {
			h := oneOf(p.Cluster, p.Hosts...)
			h.Kill()
			busy(p.Rand.IntN(10))
			h.Start(p.Hosts[0].Addr)
			busy(p.Rand.IntN(20))
		}
		p.converges(8 * second)
		p.agrees(6 * second)
	})
}

func TestUnknownMemberIsLearnedFromItsFirstProbe(t *testing.T) {
	for seed := range uint64(5) {
		w := newWorld(t, Config{Seed: seed, Decode: true})
		hosts := w.Add(2)
		stranger, other := hosts[0], hosts[1]
		stranger.Start()
		other.Start()
		stranger.agent.run(func() { stranger.Node().Settle(w.Now(), []*swim.Member{other.View(other.Name)}) })
		other.agent.run(func() { other.Node().Settle(w.Now(), nil) })
		w.converges(second + 10*ms)
	}
}
