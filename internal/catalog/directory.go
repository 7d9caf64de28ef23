package catalog

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// directory finds members by something other than their whole name.
type directory struct {
	all []*api.Member // by name
	// The rest holds only live members.
	byAddress []*api.Member
	under     map[string]int // how many names end in a dot and this
}

// put replaces the view old by next. Either may be nil.
func (d *directory) put(old, next *api.Member) {
	d.all = replace(d.all, old, next, compareMembers)
	was, is := old != nil && old.Status.Live(), next != nil && next.Status.Live()
	if was && is && old.Addr.Addr() == next.Addr.Addr() {
		d.byAddress = replace(d.byAddress, old, next, compareAddresses)
		return
	}
	if was {
		d.byAddress = replace(d.byAddress, old, nil, compareAddresses)
		d.countUnder(old.Name, -1)
	}
	if is {
		d.byAddress = replace(d.byAddress, nil, next, compareAddresses)
		d.countUnder(next.Name, 1)
	}
}

func (d *directory) countUnder(name string, change int) {
	for _, parent, ok := strings.Cut(name, "."); ok; _, parent, ok = strings.Cut(parent, ".") {
		if d.under[parent] += change; d.under[parent] == 0 {
			delete(d.under, parent)
		}
	}
}

func compareMembers(a, b *api.Member) int { return strings.Compare(a.Name, b.Name) }

func compareAddresses(a, b *api.Member) int {
	if order := a.Addr.Addr().Compare(b.Addr.Addr()); order != 0 {
		return order
	}
	return compareMembers(a, b)
}

// LiveAt returns the live members that have this address.
func (c *Catalog) LiveAt(addr netip.Addr) Members {
	c.mu.RLock()
	defer c.mu.RUnlock()
	list := c.directory.byAddress
	first, _ := slices.BinarySearchFunc(list, addr, func(m *api.Member, addr netip.Addr) int { return m.Addr.Addr().Compare(addr) })
	end := first
	for end < len(list) && list[end].Addr.Addr() == addr {
		end++
	}
	return Members{versionOf(&c.memberChanges), clone(list[first:end])}
}

// AnyLiveUnder reports whether a live member's name ends in a dot and this name, which is in lower case.
func (c *Catalog) AnyLiveUnder(name string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.directory.under[name] > 0
}
