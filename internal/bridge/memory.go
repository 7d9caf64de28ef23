package bridge

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// The bridges' share of the state file, by bridge name.
const (
	contactTable  store.Table[contacts] = "bridge contacts"
	handoverTable store.Table[handover] = "bridge handover"
)

const (
	maxContacts = 8
	// handoverLife bounds how old a view of the pool the next run takes over.
	handoverLife = time.Minute
)

// contacts are members to rejoin through once the seeds have moved over to swimd.
type contacts struct {
	// Seeds are those that led to them. Other seeds may mean another pool.
	Seeds []string         `cbor:"1,keyasint"`
	Addrs []netip.AddrPort `cbor:"2,keyasint"`
}

// handover is the roster at a restart. The next run reports it from its first
// record on, so the cluster sees no change while the bridge rejoins.
type handover struct {
	At    time.Time   `cbor:"1,keyasint"`
	Peers []savedPeer `cbor:"2,keyasint"`
}

// savedPeer holds bytes where a peer has strings, which CBOR requires to be UTF-8.
type savedPeer struct {
	Name   []byte         `cbor:"1,keyasint"`
	Addr   netip.AddrPort `cbor:"2,keyasint"`
	Tags   [][2][]byte    `cbor:"3,keyasint,omitempty"`
	Status swim.Status    `cbor:"4,keyasint,omitempty"`
	// Keep is how much longer a member that is gone stays listed.
	Keep time.Duration `cbor:"5,keyasint,omitempty"`
}

func (r *roster) handOver(now time.Time) handover {
	h := handover{At: now}
	for name, m := range r.members {
		saved := savedPeer{Name: []byte(name), Addr: m.Addr, Status: m.Status}
		for key, value := range m.Tags {
			saved.Tags = append(saved.Tags, [2][]byte{[]byte(key), []byte(value)})
		}
		if m.Status != swim.Alive {
			saved.Keep = r.deadlines[name].Sub(now)
		}
		h.Peers = append(h.Peers, saved)
	}
	return h
}

// takeOver lists what the previous run did. A live member fails after grace unless the pool confirms it.
func (r *roster) takeOver(h handover, now time.Time, grace time.Duration) {
	if now.Sub(h.At).Abs() > handoverLife {
		return
	}
	for _, saved := range h.Peers {
		p := peer{Name: string(saved.Name), Addr: saved.Addr, Status: saved.Status, Tags: map[string]string{}}
		for _, tag := range saved.Tags {
			p.Tags[string(tag[0])] = string(tag[1])
		}
		if p.Status == swim.Alive {
			saved.Keep = grace
		}
		r.list(p, now.Add(saved.Keep))
	}
}

// recall reads what earlier runs left.
func (b *bridge) recall(grace time.Duration) error {
	known, err1 := contactTable.Load(b.store)
	handed, err2 := handoverTable.Load(b.store)
	if c := known[b.pool.Name]; slices.Equal(c.Seeds, b.pool.Join) {
		b.contacts = c.Addrs
	}
	b.roster.takeOver(handed[b.pool.Name], time.Now(), grace)
	return errors.Join(err1, err2)
}

// saveContacts keeps the last ones while no member is in sight.
func (b *bridge) saveContacts() {
	b.mu.Lock()
	addrs := b.roster.contacts(maxContacts)
	if len(addrs) > 0 {
		b.contacts = addrs
	}
	b.mu.Unlock()
	if len(addrs) > 0 {
		b.save(contactTable.Put(b.pool.Name, contacts{b.pool.Join, addrs}))
	}
}

func (b *bridge) save(edit store.Edit) {
	if err := b.store.Write(edit); err != nil {
		b.log.Warn("could not save the bridge's state, so the next start will depend on its settings alone", "err", err)
	}
}
