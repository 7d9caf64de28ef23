package sim

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/swimd/swimd/swim"
)

// Chaos runs the cluster for a time under a random schedule of faults and
// changes, and then ends every fault. Host 0 is every agent's seed, and is
// running at the end; the others may stay down.
func (c *Cluster) Chaos(d time.Duration) {
	calm := c.Network
	for _, h := range c.Running() {
		h.agent.seeds = []netip.AddrPort{c.Hosts[0].Addr}
	}
	for end := c.now + d; c.now < end; {
		if h := oneOf(c, c.Hosts...); c.Rand.IntN(3) == 0 {
			c.disturbNetwork(h, calm)
		} else {
			c.disturbHost(h)
		}
		c.Run(c.upTo(oneOf(c, 20*time.Millisecond, time.Second, 8*time.Second)))
	}
	c.Network = calm
	c.Run(maxPause) // every pause and departure is over
	if seed := c.Hosts[0]; seed.agent == nil {
		seed.Start(seed.Addr)
	}
}

const maxPause = 20 * time.Second

func (c *Cluster) upTo(d time.Duration) time.Duration { return time.Duration(c.Rand.Int64N(int64(d))) }

func oneOf[T any](c *Cluster, choices ...T) T { return choices[c.Rand.IntN(len(choices))] }

func (c *Cluster) disturbHost(h *Host) {
	if h.agent == nil {
		if c.Rand.IntN(4) == 0 {
			c.wipe(h)
		}
		h.Start(c.Hosts[0].Addr)
		return
	}
	switch c.Rand.IntN(10) {
	case 0:
		h.Kill()
	case 1:
		h.PowerOff()
	case 2:
		h.Depart(swim.Left)
	case 3:
		h.Depart(swim.Restarting)
	case 4:
		h.Pause(c.upTo(maxPause))
	case 5:
		other := swim.IDOf(oneOf(c, c.Hosts...).Name)
		h.Do(func(d *swim.Detector) { _ = d.Forget(other) }) // refused if it is live
	default:
		size := oneOf(c, 1, 40, 900, 5000)
		value := fmt.Sprint(c.now, strings.Repeat("x", size))
		h.Write(swim.Entry{Key: fmt.Sprint(c.Rand.IntN(5)), Value: []byte(value), Deleted: c.Rand.IntN(3) == 0})
	}
}

func (c *Cluster) wipe(h *Host) {
	h.Disk = Disk{}
	if c.OnWipe != nil {
		c.OnWipe(h)
	}
}

func (c *Cluster) disturbNetwork(h *Host, calm Network) {
	faults := []Link{{Loss: 1}, {Loss: 0.8}, {BlockUDP: true}, {BlockTCP: true}, {ResetTCP: true}, {MaxDatagram: 500}, {}}
	in, out := oneOf(c, faults...), oneOf(c, faults...)
	sides := c.Rand.Uint64()
	switch c.Rand.IntN(6) {
	case 0:
		c.Network = calm
	case 1:
		c.Network.Loss, c.Network.Duplication = c.Rand.Float64()*0.4, c.Rand.Float64()*0.3
	case 2:
		c.Network.Jitter = c.upTo(300 * time.Millisecond)
	case 3:
		c.Network.Link = Partition(func(host int) bool { return sides>>(host%64)&1 == 1 })
	case 4:
		c.Network.Link = OneHost(h, in, out)
	default: // a fault on about half of all links, each direction apart
		c.Network.Link = func(from, to int) Link {
			if sides>>((from*7+to)%64)&1 == 1 {
				return in
			}
			return Link{}
		}
	}
}
