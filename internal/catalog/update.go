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

// update is one swim.Change, decoded.
type update struct {
	record *swim.Member
	view   *api.Member
	// instances holds those that were written, by id: nil for one that is gone.
	instances map[string]*instanceValue
	// state and data are the causes of the record's two halves.
	state, data cause
}

// newUpdate decodes a change to m, which is nil for a member not yet listed.
func newUpdate(m *member, change swim.Change, now time.Time) update {
	record := change.New
	u := update{
		record:    record,
		view:      &api.Member{Name: record.Name, Tags: noPairs},
		instances: map[string]*instanceValue{},
		state:     cause{record.State.Lamport, record.Author(), now},
		data:      cause{record.Data.Lamport, record.Name, now},
	}
	keys := change.Keys
	if m == nil {
		keys = allKeys(record.Data)
	} else {
		*u.view = *m.view
	}
	if u.removes() {
		for id := range m.instances {
			u.instances[id] = nil
		}
		return u
	}
	if status := shownStatus(record.State.Status); status != u.view.Status {
		u.view.Status, u.view.Since = status, now.Add(-record.Age)
	}
	u.view.Addr = netip.AddrPortFrom(record.Addr.Addr().Unmap(), record.Addr.Port())
	u.view.Shaky = record.State.Shaky
	u.readEntries(keys)
	return u
}

func (u *update) removes() bool { return u.record.State.Status == swim.Removed }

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
	case u.removes(), newStatus && u.view.Status != api.Alive:
		return u.state
	case newStatus, old.Addr != u.view.Addr, old.Shaky != u.view.Shaky:
		// The member wrote both halves itself, and is seen as of the later.
		if u.state.lamport > u.data.lamport {
			return u.state
		}
	}
	return u.data
}

// causeOfWrite says what changed the instances in u.instances.
func (u *update) causeOfWrite(old *api.Member) cause {
	if old == nil || old.Status.Live() != u.view.Status.Live() || u.removes() {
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
