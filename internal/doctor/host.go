package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/systemd"
)

const (
	lowDisk  = 512 << 20
	slowDisk = time.Second
	// patience is how long the disk and DNS get before they count as stuck.
	patience = 5 * time.Second
)

func (p Patient) membership(r *report) {
	if p.Self.Ready {
		r.ok("cluster", "in %q, with %d alive, %d failed", p.Self.Cluster, p.Self.Members[api.Alive], p.Self.Members[api.Failed])
	} else {
		r.fail("cluster", fmt.Sprintf("has not joined %q", p.Self.Cluster), "see the tests of its seeds")
	}
	for _, problem := range p.Self.Problems {
		r.warn("status", problem, "")
	}
}

func (p Patient) address(r *report) {
	elsewhere := slices.ContainsFunc(p.Members, func(m *api.Member) bool { return !m.Addr.Addr().IsLoopback() })
	const remedy = "set `bind` and `advertise` to an address of this host that the others can reach"
	switch {
	case !p.Driver.Addr().Addr().IsLoopback():
		r.ok("address", "advertises %s", p.Self.Addr)
	case elsewhere:
		r.fail("address", fmt.Sprintf("advertises %s, which the members on other hosts cannot reach", p.Self.Addr), remedy)
	default:
		r.note("address", fmt.Sprintf("advertises %s, so only agents on this host can join", p.Self.Addr), "")
	}
}

func (p Patient) keyFile(r *report) {
	ring, err := keys.Read(p.KeyFile)
	info, statErr := os.Stat(p.KeyFile)
	switch {
	case err != nil || statErr != nil:
		r.fail("key file", cmp.Or(err, statErr).Error(), "restore it before the next restart")
	case !slices.Equal(keys.Fingerprints(ring.GetKeys()), p.Self.Keys):
		r.warn("key file", p.KeyFile+" has other keys than the agent runs with", "`swimd reload` adopts the file")
	case info.Mode()&0o007 != 0:
		r.warn("key file", p.KeyFile+" is open to every user", "chmod o= "+p.KeyFile)
	default:
		r.ok("key file", "seals with %s", p.Self.Keys[0])
	}
}

func (p Patient) disk(r *report) {
	var volume syscall.Statfs_t
	start, written := time.Now(), make(chan error, 1)
	go func() { written <- errors.Join(writeAndSync(p.DataDir), syscall.Statfs(p.DataDir, &volume)) }()
	select {
	case err := <-written:
		took, free := time.Since(start), volume.Bavail*uint64(volume.Bsize)
		switch {
		case err != nil:
			r.fail("disk", fmt.Sprintf("cannot write in %s: %v", p.DataDir, err), "free some space, or repair the folder's permissions or its disk")
		case free < lowDisk:
			r.warn("disk", fmt.Sprintf("%s has only %d MiB free", p.DataDir, free>>20), "free some space, or move `data_dir`")
		case took > slowDisk:
			r.warn("disk", fmt.Sprintf("a synced write in %s took %v", p.DataDir, took.Round(time.Millisecond)), "move `data_dir` to a less busy disk")
		default:
			r.ok("disk", "%s has %d MiB free, and a synced write took %v", p.DataDir, free>>20, took.Round(100*time.Microsecond))
		}
	case <-time.After(patience):
		r.fail("disk", fmt.Sprintf("a write in %s has not ended after %v", p.DataDir, patience), "repair the disk, or move `data_dir`")
	}
}

func writeAndSync(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-*")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 4096))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

func (p Patient) dns(ctx context.Context, r *report) {
	listener, err := netip.ParseAddrPort(p.Self.DNS)
	if err != nil {
		r.note("dns", "is off", "")
		return
	}
	if listener.Addr().IsUnspecified() {
		listener = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), listener.Port())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := p.Self.Name + ".node." + p.Self.Domain + "."
	for _, network := range []string{"udp", "tcp"} {
		if err := p.lookUp(ctx, network, listener.String(), name); err != nil {
			r.fail("dns", fmt.Sprintf("%s over %s: %v", listener, network, err), "check the host's firewall and `dns_allow`")
			return
		}
	}
	r.ok("dns", "%s answers for %s over UDP and TCP", listener, name)

	// Without the link the question would go to the host's own name servers, which have no business with it.
	if _, err := net.InterfaceByName(systemd.ResolvedLink); err != nil {
		r.note("resolver", "systemd-resolved does not send "+p.Self.Domain+" here", "for every program to resolve it: `systemctl enable --now swimd-resolved`")
	} else if err := p.lookUp(ctx, "udp", systemd.ResolvedStub, name); err != nil {
		r.fail("resolver", "systemd-resolved: "+err.Error(), "after a change of `dns` or `domain`: `systemctl restart swimd-resolved`")
	} else {
		r.ok("resolver", "systemd-resolved answers for %s", name)
	}
}

// lookUp fails unless a server has an address for this member's name.
func (p Patient) lookUp(ctx context.Context, network, server, name string) error {
	kind := dns.TypeAAAA
	if p.Driver.Addr().Addr().Is4() {
		kind = dns.TypeA
	}
	reply, _, err := (&dns.Client{Net: network}).ExchangeContext(ctx, new(dns.Msg).SetQuestion(name, kind), server)
	if err == nil && len(reply.Answer) == 0 {
		return fmt.Errorf("%s has no address (%s)", name, dns.RcodeToString[reply.Rcode])
	}
	return err
}
