//go:build linux

package realtime

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/bench/membership"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
)

type figures = []membership.Figure

// scenario yields one figure for each of its rows.
type scenario struct {
	name string
	rows []race.Row
	run  func(*cluster) figures
}

// aftermath is how long a scenario goes on after its last act, to see the
// verdicts and the gossip that this had set in motion.
const aftermath = 7 * time.Second

func scenarios(p plan) []scenario {
	none := race.AtMost(0)
	return []scenario{
		{"idle", []race.Row{
			{Name: "idle: bytes sent by a member", Unit: race.BytesPerSecond, Target: race.Share(0.6), Headline: "Idle traffic of a member"},
			{Name: "idle: CPU each second", Unit: race.Seconds, Target: race.Share(0.5), Headline: "Idle CPU each second"},
			{Name: "idle: anonymous memory", Unit: race.Bytes, Target: race.AtMost(10 << 20)},
		}, p.rest},
		{"tag", []race.Row{
			{Name: "a tag change reaches everyone", Unit: race.Seconds, Target: race.Times(20), Headline: "A tag change reaches everyone"},
			{Name: "a tag change: bytes sent by a member", Unit: race.Bytes, Target: race.Share(0.75)},
		}, p.retag},
		{"kill", []race.Row{
			{Name: "SIGKILL, until every member reports it", Unit: race.Seconds, Target: race.Times(50), Headline: "A killed process is known to all"},
			{Name: "SIGKILL: worst trial", Unit: race.Seconds},
		}, p.kill},
		{"cut", []race.Row{
			{Name: "host silently cut off, until every member reports it", Unit: race.Seconds, Target: race.Times(2.5), Headline: "A silent host is known to all"},
			{Name: "host cut off: swimd's worst trial, Serf's median", Unit: race.Seconds, Target: race.Share(0.5)},
		}, p.cut},
		{"stop", []race.Row{{Name: "process stopped for 10 s: failures reported", Target: none}}, p.stop},
		{"blip", []race.Row{{Name: "host cut off for 2 s: failures reported", Target: none}}, p.blip},
		{"partition", []race.Row{
			{Name: fmt.Sprintf("a %.0f s partition heals, until all are alive again", p.partition.Seconds()), Unit: race.Seconds, Target: race.Times(3), Headline: "A healed partition is whole again"},
			{Name: "partition: failures reported within a side", Target: none},
		}, p.split},
		p.lossy(10, race.Target{}),
		p.lossy(30, race.Share(1)),
	}
}

func (p plan) rest(c *cluster) figures {
	start, before := c.Now(), c.cpuTime()
	rate := c.Rate(p.idle)
	c.idleRate = rate.Value
	cpu := (c.cpuTime() - before).Seconds() / (c.Now() - start).Seconds() / float64(p.members)
	return figures{rate, {Value: cpu}, c.memory()}
}

// retag charges a change with all that was sent above the idle rate, to the
// last piggybacked copy.
func (p plan) retag(c *cluster) figures {
	if c.idleRate == 0 {
		p.rest(c)
	}
	var times figures
	bytes, seconds := c.Traffic(func() {
		times = c.Spread(p.changes)
		c.Wait(aftermath)
	})
	return figures{membership.Median(times), {Value: (bytes - c.idleRate*seconds) / float64(p.changes)}}
}

func (p plan) kill(c *cluster) figures {
	times := c.Detect(p.detectionsOf(c), c.Kill)
	return figures{membership.Median(times), membership.Worst(times)}
}

func (p plan) cut(c *cluster) figures {
	times := c.Detect(p.detectionsOf(c), c.Cut)
	if c.isSwimd() {
		return figures{membership.Median(times), membership.Worst(times)}
	}
	return figures{membership.Median(times), membership.Median(times)}
}

func (p plan) stop(c *cluster) figures {
	for range p.stops {
		c.Pause()
		victim := c.agents[c.Victim()]
		c.check(victim.Signal(syscall.SIGSTOP))
		c.Wait(10 * time.Second)
		c.check(victim.Signal(syscall.SIGCONT))
		c.recover()
	}
	return figures{c.falseReports()}
}

func (p plan) blip(c *cluster) figures {
	for range p.blips {
		c.Pause()
		c.suffer(2*time.Second, testbed.Cut(c.network.Hosts[c.Victim()]))
	}
	return figures{c.falseReports()}
}

func (p plan) split(c *cluster) figures {
	defer c.Board.Excuse(nil)
	var times figures
	var withinSides membership.Figure
	for range p.partitions {
		side := rand.Perm(p.members)
		var halves [2][]*testbed.Host
		for member, host := range c.network.Hosts {
			side[member] %= 2
			halves[side[member]] = append(halves[side[member]], host)
		}
		c.Board.Excuse(func(observer, subject int) bool { return side[observer] != side[subject] })
		c.suffer(p.partition, testbed.Partition(halves[0], halves[1]))
		times = append(times, c.Settle())
		withinSides.Value += c.falseReports().Value
	}
	return figures{membership.Median(times), withinSides}
}

func (p plan) lossy(percent int, traffic race.Target) scenario {
	name := fmt.Sprintf("%d%% loss for %.0f s", percent, p.loss.Seconds())
	return scenario{fmt.Sprint("loss", percent), []race.Row{
		{Name: name + ": failures reported", Target: race.AtMost(0)},
		{Name: name + ": bytes sent by a member", Unit: race.BytesPerSecond, Target: traffic},
	}, func(c *cluster) figures {
		bytes, seconds := c.Traffic(func() { c.suffer(p.loss, testbed.Loss(percent)) })
		return figures{c.falseReports(), {Value: bytes / seconds}}
	}}
}

var closingRows = []race.Row{
	{Name: "false reports of failure at any other time", Target: race.AtMost(0)},
	{Name: "anonymous memory after all of this", Unit: race.Bytes},
}

func closingFigures(c *cluster) figures {
	return figures{membership.Count(c.strayReports), c.memory()}
}

func (c *cluster) cpuTime() (total time.Duration) {
	for _, a := range c.agents {
		used, err := measure.CPUTime(a.Pid)
		c.check(err)
		total += used
	}
	return total
}

func (c *cluster) memory() membership.Figure {
	var sizes []int64
	for _, a := range c.agents {
		size, err := measure.AnonymousMemory(a.Pid)
		c.check(err)
		sizes = append(sizes, size)
	}
	return membership.Figure{Value: float64(measure.Median(sizes))}
}
