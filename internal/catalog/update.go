package catalog

import (
	"maps"
	"net/netip"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

// cause is the stamp of a change, and the local time at which it arrived.
type cause struct {
	lamport uint64
	origin  string
	time    time.Time
}

// causes are those of a record's two halves.
type causes struct{ state, data cause }

func causesOf(record *swim.Member, now time.Time) causes {
	return causes{cause{record.State.Lamport, record.Author(), now}, cause{record.Data.Lamport, record.Name, now}}
}

// update is one change to one member, decoded.
type update struct {
	// record is the member's own, or nil if only bridges report it.
	record *swim.Member
	view   *api.Member
	// instances holds those that were written, by id: nil for one that is gone.
	instances map[string]*instanceValue
	removes   bool
	causes
}

// newUpdate decodes a change to m, which is nil for a member not yet listed.
func newUpdate(m *member, change swim.Change, now time.Time) update {
	record := change.New
	u := blankUpdate(record.Name, record, causesOf(record, now))
	switch {
	case m == nil:
		u.readRecord(allKeys(record.Data))
	case record.State.Status == swim.Removed:
		u.view, u.removes = m.view, true
		u.dropInstances(m)
	default:
		*u.view = *m.view
		u.readRecord(change.Keys)
	}
	return u
}

func blankUpdate(name string, record *swim.Member, why causes) update {
	return update{record: record, view: &api.Member{Name: name, Tags: noPairs}, instances: map[string]*instanceValue{}, causes: why}
}

func (u *update) dropInstances(m *member) {
	for id := range m.instances {
		u.instances[id] = nil
	}
}

func (u *update) readRecord(keys []string) {
	u.setStatus(shownStatus(u.record.State.Status), u.record.Age)
	u.view.Addr = netip.AddrPortFrom(u.record.Addr.Addr().Unmap(), u.record.Addr.Port())
	u.view.Shaky = u.record.State.Shaky
	u.readEntries(keys)
}

func (u *update) setStatus(status api.Status, age time.Duration) {
	if status != u.view.Status {
		u.view.Status, u.view.Since = status, u.state.time.Add(-age)
	}
}

func (u *update) readEntries(keys []string) {
	tagsShared := true
	for _, key := range keys {
		value, present := u.record.Data.Get(key)
		if key == drainKey {
			u.view.Draining, u.view.DrainReason = present, string(value)
		} else if id, ok := strings.CutPrefix(key, instancePrefix); ok {
			u.instances[id] = nil
			if v, valid := decodeInstance(id, value); valid {
				u.instances[id] = &v
			}
		} else if tag, ok := strings.CutPrefix(key, tagPrefix); ok {
			if tagsShared {
				u.view.Tags, tagsShared = maps.Clone(u.view.Tags), false
			}
			delete(u.view.Tags, tag)
			if text := string(value); present && checkPair("tag", tag, text) == nil {
				u.view.Tags[tag] = text
			}
		}
	}
}

// causeOfMemberChange says what turned the member old, or nil, into u.view.
func (u *update) causeOfMemberChange(old *api.Member) cause {
	newStatus := old == nil || old.Status != u.view.Status
	switch {
	case u.removes, newStatus && u.view.Status != api.Alive:
		return u.state
	case newStatus, old.Addr != u.view.Addr, old.Shaky != u.view.Shaky, old.Source != u.view.Source:
		// The member wrote both halves itself, and is seen as of the later.
		if u.state.lamport > u.data.lamport {
			return u.state
		}
	}
	return u.data
}

// causeOfWrite says what changed the instances in u.instances.
func (u *update) causeOfWrite(old *api.Member) cause {
	if old == nil || old.Status.Live() != u.view.Status.Live() || old.Source != u.view.Source || u.removes {
		return u.causeOfMemberChange(old)
	}
	return u.data
}

func allKeys(data swim.Data) []string {
	keys := make([]string, len(data.Entries))
	for i, e := range data.Entries {
		keys[i] = e.Key
	}
	return keys
}

func shownStatus(status swim.Status) api.Status {
	switch status {
	case swim.Alive, swim.Restarting:
		return api.Alive
	case swim.Suspect:
		return api.Suspect
	case swim.Failed:
		return api.Failed
	default:
		return api.Left
	}
}
