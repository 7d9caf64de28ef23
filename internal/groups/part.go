package groups

import (
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/idset"
	"github.com/swimd/swimd/internal/replica"
	"github.com/swimd/swimd/internal/store"
)

const (
	noteTopic = "groups"
	// newsAge is how old a note may be to have only just been made.
	newsAge = time.Minute
	// sweepEvery spaces out the dropping of what is no longer needed.
	sweepEvery = 10 * time.Minute
)

// tables are named after the cluster, as logs are.
type tables struct {
	groups  store.Table[*record]
	origins store.Table[origins]
}

const originsKey = "log"

func tablesOf(cluster string) tables {
	return tables{store.Table[*record]("groups of " + cluster), store.Table[origins]("origins of " + cluster)}
}

func (gs *Groups) load(s *store.Store) error {
	saved, err := gs.tables.origins.Load(s)
	if err != nil {
		return err
	}
	records, err := gs.tables.groups.Load(s)
	gs.mu.Lock()
	defer gs.mu.Unlock()
	maps.Copy(gs.origins, saved[originsKey])
	for _, r := range records {
		gs.merge(r, false)
	}
	return err
}

// Topic is part of replica.Part, as are the other exported methods in this file.
func (gs *Groups) Topic() string { return noteTopic }

func (gs *Groups) commit(r *record) error {
	return gs.replica.Commit(noteTopic, encode(r), gs.members.count() <= smallCluster)
}

func encode(r *record) []byte {
	data, _ := cbor.Marshal(r) // the types are fixed, and all of them can be encoded
	return data
}

// Follow applies the notes among the entries, and shows every group the events.
func (gs *Groups) Follow(entries []eventlog.Entry) (changed bool) {
	notes := make(map[int]*record)
	for i, entry := range entries {
		if b, r := replica.Note(entry, noteTopic), new(record); b != nil && cbor.Unmarshal(b.Body, r) == nil {
			if notes[i] = r; r.Definition.Topics.Version > 0 {
				gs.checkFloor() // a group starts there
			}
		}
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	touched := map[*group]bool{}
	for i, entry := range entries {
		if gs.origins.follow(entry); entry.Age > witnessWait {
			gs.lateAt = time.Now()
		}
		if r := notes[i]; r != nil {
			touched[gs.merge(r, entry.Age < newsAge && !gs.replica.Behind())], changed = true, true
		} else if entry.Batch != nil && !entry.IsNote() {
			changed = gs.show(entry, touched) || changed
		}
	}
	for g := range touched {
		if g != nil {
			g.advance()
		}
	}
	return changed
}

// show reports whether there was any group to show a batch to.
func (gs *Groups) show(entry eventlog.Entry, touched map[*group]bool) (shown bool) {
	for _, g := range gs.groups {
		if !g.exists() {
			continue
		}
		if g.unsaved, shown = true, true; g.owes(entry.Batch) && g.local != nil {
			g.local.arrived(entry)
			touched[g] = true
		}
	}
	return shown
}

// merge returns the group that it changed, or nil.
func (gs *Groups) merge(r *record, news bool) *group {
	if r == nil || r.Name == "" {
		return nil
	}
	g := gs.groups[r.Name]
	if g != nil && r.Epoch < g.epoch {
		return nil
	}
	if g == nil || r.Epoch > g.epoch {
		if g != nil && g.local != nil {
			g.local.void()
		}
		g = newGroup(gs, r.Name, r.Epoch)
		gs.groups[r.Name] = g
	}
	g.merge(r, news)
	return g
}

// checkFloor takes in what retention has dropped. It may read the disk.
func (gs *Groups) checkFloor() {
	first, _ := gs.log.Bounds()
	gs.mu.Lock()
	known := first <= gs.floor
	gs.mu.Unlock()
	if known {
		return
	}
	floor, err := gs.log.Floor()
	if err != nil || floor == nil {
		return // the next check tries again
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if floor.Position <= gs.floor {
		return
	}
	gs.floor = floor.Position
	forgotten := gs.origins.expire(floor)
	lost := gs.origins.lost()
	for _, g := range gs.groups {
		if !forgotten.IsZero() {
			g.forget(forgotten)
		}
		g.blurLost(lost)
		g.suspectGap()
	}
}

// Changes also drops, now and then, the reports of runs that have ended.
func (gs *Groups) Changes() (edits []store.Edit) {
	gs.checkFloor()
	gs.mu.Lock()
	defer gs.mu.Unlock()
	sweep := time.Since(gs.sweptAt) > sweepEvery
	if sweep {
		gs.sweptAt = time.Now()
	}
	for name, g := range gs.groups {
		if sweep {
			// A sync brings back that of a run which was only cut off.
			maps.DeleteFunc(g.reports, func(from run, _ *report) bool { return !gs.members.live(from) })
		}
		if g.unsaved {
			r := g.whole()
			r.Surveyed, g.unsaved, edits = g.surveying == nil, false, append(edits, gs.tables.groups.Put(name, r))
		}
	}
	return append(edits, gs.tables.origins.Put(originsKey, maps.Clone(gs.origins)))
}

// Digest leaves out progress, which members drop at different times. Whoever has an event gets the
// notes that follow it, and a start or a gap is followed by a sync. What is overdue has no other way to spread.
func (gs *Groups) Digest() uint32 {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	var digest uint64
	for name, g := range gs.groups {
		digest ^= mix(hash(name) + g.epoch + g.Topics.Luck + g.AckTimeout.Luck + g.MaxAttempts.Luck + viewOf(g.liveReports()).id() + g.owed(idset.Set{}).Len())
	}
	return uint32(digest)
}

// Summary is empty: a peer sends all that it has.
func (gs *Groups) Summary() []byte { return nil }

// Page holds whole records, one after another, in the order of their names.
func (gs *Groups) Page(_, cursor []byte, room int) (page, next []byte, _ error) {
	gs.checkFloor()
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(gs.groups)) {
		if name < string(cursor) {
			continue
		}
		if len(page) > 0 && len(page) >= room {
			return page, []byte(name), nil
		}
		g := gs.groups[name]
		r := g.whole()
		for _, from := range g.reports {
			r.Reports = append(r.Reports, *from)
		}
		page = append(page, encode(r)...)
	}
	return page, nil, nil
}

// Merge takes in a peer's pages.
func (gs *Groups) Merge(pages [][]byte) (err error) {
	var records []*record
	for _, page := range pages {
		for len(page) > 0 {
			r := new(record)
			if page, err = cbor.UnmarshalFirst(page, r); err != nil {
				return err
			}
			records = append(records, r)
		}
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, r := range records {
		if g := gs.merge(r, false); g != nil {
			g.suspectGap()
		}
	}
	return nil
}
