package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

// keptHistory is how many changes of status are remembered for each member.
const keptHistory = 8

// noPairs stands for every empty set of tags or meta, so that JSON shows {}.
var noPairs = map[string]string{}

// member is the catalog's mutable state for one member.
type member struct {
	view      *api.Member
	changes   *atomic.Uint64 // of view
	record    *swim.Member   // nil if only bridges report it
	lamport   uint64         // the highest stamp reported for it or its instances
	history   []api.StatusChange
	instances map[string]*instance
}

// ownRecord returns nil unless m is a listed swimd agent. m may be nil.
func (m *member) ownRecord() *swim.Member {
	if m == nil {
		return nil
	}
	return m.record
}

// startsAnew reports whether u is of another process than m's last update was.
func (m *member) startsAnew(u update) bool {
	if u.view.Source != "" {
		return m.view.Status == api.Left // a pool tells no more than that
	}
	return m.record == nil || m.record.Run != u.record.Run
}

func (c *Catalog) applyMember(m *member, u update) {
	old := m.view
	newRun := old != nil && !u.removes && m.startsAnew(u)
	m.record = u.record
	why := u.causeOfMemberChange(old)
	var kind api.ItemType
	switch {
	case u.removes:
		kind = api.MemberRemoved
		delete(c.members, old.Name)
	case old == nil || old.Status != u.view.Status:
		kind = statusItem(old, u.view.Status, newRun)
		m.remember(api.StatusChange{
			Status: u.view.Status, Time: u.view.Since, Lamport: why.lamport, Origin: why.origin,
			Evidence: u.evidence(),
		})
	case !sameMember(old, u.view):
		kind = api.MemberUpdated
	default:
		return
	}
	if m.view = u.view; u.removes {
		c.directory.put(old, nil)
	} else {
		c.directory.put(old, m.view)
	}
	m.changes.Add(1)
	c.memberChanges.Add(1)
	c.report(m, api.Item{Type: kind, Member: m.view}, why)
}

func statusItem(old *api.Member, status api.Status, newRun bool) api.ItemType {
	switch {
	case status == api.Failed:
		return api.MemberFailed
	case status == api.Left:
		return api.MemberLeft
	case old == nil, newRun && !old.Status.Live():
		return api.MemberJoined
	case status == api.Suspect:
		return api.MemberSuspect
	default:
		return api.MemberAlive
	}
}

func sameMember(a, b *api.Member) bool {
	return a.Addr == b.Addr && a.Shaky == b.Shaky && a.Source == b.Source &&
		a.Draining == b.Draining && a.DrainReason == b.DrainReason && maps.Equal(a.Tags, b.Tags)
}

func (m *member) remember(change api.StatusChange) {
	if len(m.history) == keptHistory {
		m.history = slices.Delete(m.history, 0, 1)
	}
	m.history = append(m.history, change)
}

func (u *update) evidence() *api.Evidence {
	if u.view.Source != "" || u.record.State.Verdict == nil {
		return nil
	}
	v := u.record.State.Verdict
	e := &api.Evidence{Cause: v.Cause.String(), SilenceMS: v.Silence.Milliseconds(), Witnesses: []api.Witness{}}
	for _, t := range v.Testimony {
		e.Witnesses = append(e.Witnesses, api.Witness{Name: t.Witness, Pings: t.Pings, Dial: t.Dial.String()})
	}
	return e
}

// Members is a snapshot of the listed members, whatever their status.
type Members struct {
	Version
	// All is sorted by name, and never nil.
	All []*api.Member
}

// Members returns the same snapshot for as long as it is current.
func (c *Catalog) Members() *Members {
	if list := c.memberList.Load(); list != nil && list.Current() {
		return list
	}
	c.mu.RLock()
	list := &Members{versionOf(&c.memberChanges), clone(c.directory.all)}
	c.mu.RUnlock()
	c.memberList.Store(list)
	return list
}

// Member is a snapshot of one member. Its Version covers the fields of api.Member.
type Member struct {
	Version
	api.MemberDetail
}

// Member returns the listed member with this name, in any case, or nil.
func (c *Catalog) Member(name string) *Member {
	c.mu.RLock()
	defer c.mu.RUnlock()
	m := c.members[strings.ToLower(name)]
	if m == nil {
		return nil
	}
	detail := api.MemberDetail{Member: *m.view, History: slices.Clone(m.history)}
	if m.view.Source == "" {
		detail.Generation, detail.Incarnation = m.record.Run.Generation, m.record.State.Incarnation
	}
	c.describeClaims(&detail)
	return &Member{versionOf(m.changes), detail}
}
