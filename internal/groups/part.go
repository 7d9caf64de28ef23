package groups

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/disseminate"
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
	past    store.Table[[]disseminate.Origin]
}

const originsKey = "log"

func tablesOf(cluster string) tables {
	return tables{
		store.Table[*record]("groups of " + cluster), store.Table[origins]("origins of " + cluster),
		store.Table[[]disseminate.Origin]("past origins of " + cluster),
	}
}

func (gs *Groups) load(s *store.Store) error {
	saved, err := gs.tables.origins.Load(s)
	if err != nil {
		return err
	}
	past, err := gs.tables.past.Load(s)
	if err != nil {
		return err
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	maps.Copy(gs.origins, saved[originsKey])
	gs.past = past[originsKey]
	return gs.tables.groups.Each(s, func(name string, r *record) {
		gs.merge(r, false)
		delete(gs.deleted.unsaved, name)
	})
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
			touched[gs.followNote(r, entry.Age)], changed = true, true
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

func (gs *Groups) followNote(r *record, age time.Duration) *group {
	behind := gs.replica.Behind()
	g := gs.merge(r, age < newsAge && !behind)
	if g != nil && age >= newsAge && !behind && r.Definition.Topics.Version > 0 {
		g.doubtLost()
	}
	return g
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
	if g != nil && r.Epoch < g.epoch || r.Epoch < gs.deleted.epochs[r.Name] {
		return nil
	}
	if g == nil || r.Epoch > g.epoch {
		if g != nil && g.local != nil {
			g.local.void()
		}
		if r.bare() {
			delete(gs.groups, r.Name)
			gs.deleted.add(r.Name, r.Epoch)
			return nil
		}
		g = newGroup(gs, r.Name, r.Epoch)
		gs.keep(g)
	}
	g.merge(r, news)
	return g
}

func (gs *Groups) keep(g *group) {
	gs.groups[g.name] = g
	gs.deleted.remove(g.name)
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
	for span := range forgotten.Spans() {
		gs.past = append(gs.past, span.Origin)
	}
	gs.past = gs.past[max(len(gs.past)-pastOrigins, 0):]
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
	for _, name := range slices.Sorted(maps.Keys(gs.deleted.unsaved)) { // the store takes many keys far quicker in order
		edits = append(edits, gs.tables.groups.Put(name, gs.deleted.record(name)))
	}
	gs.deleted.unsaved = map[string]bool{}
	return append(edits, gs.tables.origins.Put(originsKey, maps.Clone(gs.origins)), gs.tables.past.Put(originsKey, slices.Clone(gs.past)))
}

// Digest leaves out progress, which members drop at different times. Whoever has an event gets the
// notes that follow it, and a start or a gap is followed by a sync. What is overdue has no other way to spread.
func (gs *Groups) Digest() uint32 {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	digest := gs.deleted.digest
	for _, g := range gs.groups {
		digest ^= g.digest()
	}
	return uint32(digest)
}

func (g *group) digest() uint64 {
	sum := hash(g.name) + g.epoch + g.Topics.Luck + g.AckTimeout.Luck + g.MaxAttempts.Luck + g.owed(idset.Set{}).Len()
	for _, r := range g.liveReports() {
		if r.consumers()+len(r.Holding) > 0 { // a handover may wait for any word of these
			sum += mix(hash(r.Run.Member) + r.Seq)
		}
	}
	if !g.doubtedAt.IsZero() {
		sum++
	}
	return mix(sum)
}

// Summary spares a peer sending the deleted groups. It sends all the others.
func (gs *Groups) Summary() []byte {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	return gs.deleted.summary()
}

// Page holds whole records, one after another, in the order of their names.
func (gs *Groups) Page(summary, cursor []byte, room int) (page, next []byte, _ error) {
	gs.checkFloor()
	gs.mu.Lock()
	defer gs.mu.Unlock()
	names := slices.Collect(maps.Keys(gs.groups))
	if !bytes.Equal(summary, gs.deleted.summary()) {
		names = slices.AppendSeq(names, maps.Keys(gs.deleted.epochs))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name < string(cursor) })
	slices.Sort(names)
	for _, name := range names {
		if len(page) > 0 && len(page) >= room {
			return page, []byte(name), nil
		}
		r := gs.deleted.record(name)
		if g := gs.groups[name]; g != nil {
			r = g.whole()
			r.Doubting = !g.doubtedAt.IsZero()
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
			if !r.Doubting {
				g.doubtedAt = time.Time{}
			}
			g.suspectGap()
		}
	}
	return nil
}
