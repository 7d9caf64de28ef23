package sim

import (
	"testing"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/swim"
)

// forgetting is longer than the members of a forgetful press remember any event.
const forgetting = 11 * minute

func forgetfulPress(t *testing.T, members int, keepFailed time.Duration) *press {
	t.Helper()
	timing := swim.LAN()
	timing.KeepFailed = keepFailed
	return newPress(t, members, Config{Timing: timing, Decode: true, Retention: disseminate.Retention{Age: 20 * second, Bytes: 1 << 20}})
}

// split cuts the first few hosts off from the rest, and has host 0 publish.
func (p *press) split(few int) {
	p.Network.Link = Partition(func(host int) bool { return host < few })
	p.Run(30 * second)
	p.mustPublish(p.Hosts[0], order{})
}

// restart ends an agent with a notice, or else by killing it, and starts it again.
func (p *press) restart(h *Host, notice bool) {
	if notice {
		h.Depart(swim.Restarting)
	} else {
		h.Kill()
	}
	p.Run(2 * second)
	h.Start(p.Hosts[0].Addr, p.Hosts[len(p.Hosts)-1].Addr)
	p.Run(10 * second)
}

// healsWithGaps ends all faults, and wants one gap on each of these hosts and none elsewhere.
func (p *press) healsWithGaps(gapped ...*Host) {
	p.t.Helper()
	p.Network.Link = nil
	p.converges(5 * minute)
	p.Run(3 * minute)
	want := map[*Host]int{}
	for _, h := range gapped {
		want[h] = 1
	}
	for _, h := range p.Hosts {
		if gaps := len(p.gaps(h)); gaps != want[h] {
			p.t.Errorf("%s has %d gaps, want %d", h.Name, gaps, want[h])
		}
	}
}

func TestMemberThatRestartsDuringAVeryLongPartitionGetsItsGap(t *testing.T) {
	for _, notice := range []bool{false, true} {
		p := forgetfulPress(t, 5, time.Hour)
		p.split(2)
		p.Run(forgetting)
		p.restart(p.Hosts[2], notice)
		p.healsWithGaps(p.Hosts...)
	}
}

func TestMemberThatJoinsLateInAVeryLongPartitionGetsNoGap(t *testing.T) {
	p := forgetfulPress(t, 4, time.Hour)
	p.split(2)
	p.Run(forgetting)
	p.Add(1)[0].Start(p.Hosts[3].Addr)
	p.Run(minute)
	p.healsWithGaps(p.Hosts[:4]...)
}

func TestRestartsAndALongStopGiveTheOthersNoGap(t *testing.T) {
	p := forgetfulPress(t, 5, time.Hour)
	stopped := p.Hosts[1]
	p.Run(10 * second)
	p.mustPublish(stopped, order{})
	p.Run(100 * ms)
	stopped.PowerOff()
	p.Run(forgetting)
	p.restart(p.Hosts[2], false)
	p.restart(p.Hosts[3], true)
	stopped.Start(p.Hosts[0].Addr)
	p.mustPublish(stopped, order{})
	p.healsWithGaps(stopped)
}

func TestVeryLongPartitionIsAGapEvenIfOneWholeSideRestarted(t *testing.T) {
	p := forgetfulPress(t, 12, time.Hour)
	p.split(2)
	p.Run(forgetting)
	p.restart(p.Hosts[0], false)
	p.restart(p.Hosts[1], false)
	p.healsWithGaps(p.Hosts...)
}

func TestVeryLongPartitionIsAGapForAMemberThatRestartedAfterTheFarSideWasUnlisted(t *testing.T) {
	p := forgetfulPress(t, 5, minute)
	p.split(2)
	p.Run(forgetting)
	p.restart(p.Hosts[2], false)
	p.healsWithGaps(p.Hosts...)
}

func TestEventsOfAMemberThatWasVeryLongAloneAndRestartedAreAGap(t *testing.T) {
	p := forgetfulPress(t, 5, time.Hour)
	p.split(1)
	p.Run(forgetting)
	p.restart(p.Hosts[0], false)
	p.healsWithGaps(p.Hosts...)
}
