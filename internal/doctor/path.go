package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/wire"
)

// tolerableSkew matters to people only: the protocol never compares clocks.
const tolerableSkew = 2 * time.Second

// judge turns what was measured on a path into findings.
func (p Patient) judge(r *report, to peer, path gossip.Path) {
	r.peer = cmp.Or(path.Name, to.name, to.addr.String())
	switch {
	case errors.Is(path.TCP, wire.ErrNotOurs):
		r.fail("key", fmt.Sprintf("%s has a different key or cluster name", to.addr),
			fmt.Sprintf("`swimd status` there must show the cluster %q and the key %s; if not, copy its key file to %s, or set `cluster`", p.Self.Cluster, p.Self.Keys[0], p.KeyFile))
	case path.TCP != nil && !path.Out.Small:
		verdict := p.seedVerdict()
		if to.name != "" {
			verdict = api.VerdictFail
		}
		r.add(verdict, "reach", fmt.Sprintf("%s answers on neither UDP nor TCP (%v)", to.addr, path.TCP),
			fmt.Sprintf("start the agent there, correct the address, or open UDP and TCP port %d to it", to.addr.Port()))
	case path.TCP != nil:
		r.ok("udp out", "%s answers datagrams, under the same key and cluster name", to.addr)
		r.fail("tcp out", fmt.Sprintf("%s cannot be asked over TCP (%v)", to.addr, path.TCP), fmt.Sprintf("open TCP port %d from this host to it", to.addr.Port()))
		r.note("inbound", "not tested, since that takes a request over TCP", "")
	case path.Name == p.Self.Name:
		r.note("reach", fmt.Sprintf("%s is this agent, or another with its name", to.addr), "")
	default:
		r.ok("key", "the key and the cluster name match")
		p.judgeDirections(r, to, path)
		p.judgeSize(r, path)
		judgeClock(r, path)
	}
}

func (p Patient) judgeDirections(r *report, to peer, path gossip.Path) {
	r.ok("tcp out", "connected to %s", to.addr)
	if path.Out.Small {
		r.ok("udp out", "datagrams reach %s", to.addr)
	} else {
		r.fail("udp out", fmt.Sprintf("no datagram reaches %s", to.addr), fmt.Sprintf("open UDP port %d from this host to it", to.addr.Port()))
	}
	port := p.Driver.Addr().Port()
	if path.CallBack != "" && !path.In.Small {
		r.fail("address", fmt.Sprintf("it cannot reach the advertised address %s by UDP or TCP (%s)", p.Self.Addr, path.CallBack),
			fmt.Sprintf("set `advertise` to an address that it can reach, or open UDP and TCP port %d to this host", port))
		return
	}
	if path.CallBack == "" {
		r.ok("tcp in", "it connected to the advertised address %s", p.Self.Addr)
	} else {
		r.fail("tcp in", fmt.Sprintf("it cannot connect to %s (%s)", p.Self.Addr, path.CallBack), fmt.Sprintf("open TCP port %d to this host", port))
	}
	if path.In.Small {
		r.ok("udp in", "its datagrams reach %s", p.Self.Addr)
	} else {
		r.fail("udp in", "none of its datagrams reaches "+p.Self.Addr, fmt.Sprintf("open UDP port %d to this host", port))
	}
}

func (p Patient) judgeSize(r *report, path gossip.Path) {
	const remedy = "lower `max_datagram` on every member, or raise the path's MTU"
	switch {
	case path.Out.Small && !path.Out.Large:
		r.fail("datagram", fmt.Sprintf("datagrams of %d bytes to it are dropped, and small ones are not", p.MaxDatagram), remedy)
	case path.In.Small && !path.In.Large:
		r.fail("datagram", fmt.Sprintf("datagrams of %d bytes from it are dropped, and small ones are not", p.MaxDatagram), remedy)
	case path.Out.Large && path.In.Large:
		r.ok("datagram", "%d bytes pass both ways", p.MaxDatagram)
	}
}

func judgeClock(r *report, path gossip.Path) {
	if path.Skew.Abs()-path.SkewError <= tolerableSkew {
		r.ok("clock", "within %v of this host's", (path.Skew.Abs()+path.SkewError).Truncate(time.Millisecond)+time.Millisecond)
		return
	}
	direction := "ahead of"
	if path.Skew < 0 {
		direction = "behind"
	}
	r.warn("clock", fmt.Sprintf("its clock is %v %s this host's; swimd's ordering does not depend on that, but logs will disagree", path.Skew.Abs().Round(time.Second), direction),
		"run NTP on both hosts: `timedatectl set-ntp true`")
}
