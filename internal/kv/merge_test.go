package kv

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
)

var (
	modelKeys = []string{"a", "b", "c"}
	errDisk   = errors.New("the disk is stuck")
)

// world is members that write and merge at random, and a model that knows nothing of ids or clocks.
// Each put has a value of its own, and a write replaces just the values that its writer could read.
type world struct {
	members, backups []*player
	writes           []modelWrite
	replaced         map[string]bool
	// merges holds every note and every sync's pages, to be applied again in other orders.
	merges  []func(*member)
	writers disseminate.Origin
}

type modelWrite struct {
	key, value string // no value for a delete
	year       int
	replaces   []string
	note       eventlog.Entry
}

type player struct {
	*member
	year int
	// got has the values that have reached it, with their keys, and buried those that it has been told are replaced.
	got    map[string]string
	buried map[string]bool
	sync   *syncUnderWay
}

// syncUnderWay is fetched a page at a time, while all else goes on. It brings what the peer had at its start.
type syncUnderWay struct {
	peer            *player
	summary, cursor []byte
	pages           [][]byte
	got             map[string]string
	buried          map[string]bool
}

// start is a new run. Its clock may be decades off, or exactly another's.
func (w *world) start(t *rapid.T, from *player) *player {
	p := &player{member: from.backup(), year: rapid.IntRange(2020, 2024).Draw(t, "year"), got: maps.Clone(from.got), buried: maps.Clone(from.buried)}
	p.setClock(p.year).wholeBytes = rapid.SampledFrom([]int{wholeBytes, 2 * writerBytes, 0}).Draw(t, "whole")
	w.nameWriter(p)
	return p
}

// nameWriter takes the chance out of a new writer's id, so that a seed replays.
func (w *world) nameWriter(p *player) {
	if p.writer.last.Seq == 0 {
		w.writers++
		p.writer.last.Origin = w.writers*0x9e3779b97f4a7c15&^(shards-1) | w.writers%3 // so that some share a shard
	}
}

func (p *player) learn(write modelWrite) {
	if write.value != "" {
		p.got[write.value] = write.key
	}
	for _, value := range write.replaces {
		p.buried[value] = true
	}
}

func (w *world) write(t *rapid.T, deletes bool) {
	p, key := w.draw(t), rapid.SampledFrom(modelKeys).Draw(t, "key")
	write, before := modelWrite{key: key, year: p.year, replaces: p.shown(key)}, len(p.notes)
	unsettled := rapid.IntRange(0, 9).Draw(t, "luck") == 9
	if p.commit = nil; unsettled {
		p.commit = func() error { return errDisk }
	}
	var err error
	if deletes {
		err = p.Delete(key, Condition{})
	} else {
		write.value = fmt.Sprint("v", len(w.writes))
		_, err = p.Put(key, []byte(write.value), Condition{})
	}
	if len(p.notes) == before {
		return // there was nothing to delete
	}
	if (err != nil) != unsettled {
		t.Fatalf("the write gave %v", err)
	} else if !unsettled {
		p.learn(write)
	}
	write.note = p.notes[before]
	for _, value := range write.replaces {
		w.replaced[value] = true
	}
	w.nameWriter(p)
	w.writes, w.merges = append(w.writes, write), append(w.merges, func(m *member) { m.follow(write.note) })
}

func (w *world) draw(t *rapid.T) *player {
	return w.members[rapid.IntRange(0, len(w.members)-1).Draw(t, "member")]
}

func (w *world) deliver(t *rapid.T) {
	if len(w.writes) > 0 {
		p, write := w.draw(t), w.writes[len(w.writes)-1-rapid.IntRange(0, len(w.writes)-1).Draw(t, "age")]
		p.follow(write.note)
		p.learn(write)
	}
}

func (w *world) fetchPage(t *rapid.T) {
	p := w.draw(t)
	if p.sync == nil {
		peer := w.draw(t)
		p.sync = &syncUnderWay{peer: peer, summary: p.Summary(), got: maps.Clone(peer.got), buried: maps.Clone(peer.buried)}
	}
	s := p.sync
	body, next, err := s.peer.Page(s.summary, s.cursor, rapid.SampledFrom([]int{1 << 20, 200, 0}).Draw(t, "room"))
	if must(t, err); len(body) > 0 {
		s.pages = append(s.pages, body)
	}
	if s.cursor = next; len(next) == 0 {
		merge := func(m *member) { must(t, m.Merge(s.pages)) }
		merge(p.member)
		maps.Copy(p.got, s.got)
		maps.Copy(p.buried, s.buried)
		p.sync, w.merges = nil, append(w.merges, merge)
	}
}

func (w *world) check(t *rapid.T) {
	for _, p := range w.members {
		for value, key := range p.got {
			switch shown := slices.Contains(p.shown(key), value); {
			case shown && p.buried[value]:
				t.Fatalf("%s is back on %s", value, p.state.self)
			case !shown && !w.replaced[value]:
				t.Fatalf("%s vanished unseen on %s", value, p.state.self)
			}
		}
	}
}

func playWorld(t *rapid.T) *world {
	w := &world{replaced: map[string]bool{}}
	for _, name := range []string{"m0", "m1", "m2", "m3"} {
		w.members = append(w.members, w.start(t, &player{member: newMember(t, name), got: map[string]string{}, buried: map[string]bool{}}))
	}
	w.backups = slices.Clone(w.members) // until a backup is taken, restoring is a plain restart
	put := func(t *rapid.T) { w.write(t, false) }
	for range 3 {
		t.Repeat(map[string]func(*rapid.T){
			"": w.check, "put": put, "put again": put, "delete": func(t *rapid.T) { w.write(t, true) },
			"deliver": w.deliver, "deliver again": w.deliver, "page": w.fetchPage, "page again": w.fetchPage,
			"back up or restore": func(t *rapid.T) {
				if i := slices.Index(w.members, w.draw(t)); rapid.Bool().Draw(t, "restore") {
					w.members[i] = w.start(t, w.backups[i])
				} else {
					w.backups[i] = w.start(t, w.members[i])
				}
			},
		})
	}
	return w
}

func TestMembersConvergeOnExactlyTheWritesThatNobodyReplaced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := playWorld(t)
		for _, write := range w.writes { // each note survives somewhere, and only syncs spread it
			w.draw(t).follow(write.note)
		}
		hub := w.members[0]
		for _, p := range w.members {
			hub.syncFrom(p.member)
		}
		for _, p := range w.members {
			if p.syncFrom(hub.member); p.dump() != hub.dump() || len(p.pagesFrom(hub.member, 0)) > 0 {
				t.Fatalf("after a sync they hold\n%s\nand\n%s", p.dump(), hub.dump())
			}
		}
		for _, key := range modelKeys {
			years := map[string]int{}
			for _, write := range w.writes {
				if write.key == key && write.value != "" && !w.replaced[write.value] {
					years[write.value] = write.year
				}
			}
			shown := hub.shown(key)
			if !slices.Equal(slices.Sorted(slices.Values(shown)), slices.Sorted(maps.Keys(years))) ||
				!slices.IsSortedFunc(shown, func(a, b string) int { return years[b] - years[a] }) {
				t.Fatalf("%s shows %v, want %v with the latest first", key, shown, years)
			}
		}
	})
}

func TestAnyOrderAndRepetitionOfMergesGivesOneResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := playWorld(t)
		var chosen []int
		for i := range w.merges {
			if rapid.IntRange(0, 3).Draw(t, "lost") < 3 {
				chosen = append(chosen, i)
			}
		}
		inOrder, shuffled := newMember(t, "x"), newMember(t, "y")
		for _, i := range chosen {
			w.merges[i](inOrder)
		}
		repeats := chosen[:rapid.IntRange(0, len(chosen)).Draw(t, "repeats")]
		for _, i := range rapid.Permutation(slices.Concat(chosen, repeats)).Draw(t, "order") {
			w.merges[i](shuffled)
		}
		if inOrder.dump() != shuffled.dump() {
			t.Fatalf("in order:\n%s\nshuffled:\n%s", inOrder.dump(), shuffled.dump())
		}
	})
}

func TestADominatingVersionWinsWhateverTheWallClocksSay(t *testing.T) {
	ahead, behind, reader := newMember(t, "ahead").setClock(2100), newMember(t, "behind").setClock(1990), newMember(t, "reader")
	ahead.put("k", "first")
	behind.syncFrom(ahead)
	behind.put("k", "second")
	behind.put("k", "third")
	reader.follow(ahead.notes[0], behind.notes[1]) // without the note that killed the first
	reader.want("k", "third")
	if got, want := reader.View().Get("k").Tag(), behind.View().Get("k").Tag(); got != want {
		t.Errorf("the tags are %s and %s", got, want)
	}
}

func TestAPutSurvivesAConcurrentDelete(t *testing.T) {
	a, b := newMember(t, "a").setClock(2100), newMember(t, "b")
	a.put("k", "old")
	b.syncFrom(a)
	a.delete("k")
	b.put("k", "offline")
	a.syncFrom(b)
	b.syncFrom(a)
	a.want("k", "offline")
	b.want("k", "offline")
}

func TestAMemberThatMissedAPutAndItsDeleteLearnsToRefuseThePut(t *testing.T) {
	a, away, stale := newMember(t, "a"), newMember(t, "away"), newMember(t, "stale")
	a.put("other", "")
	away.syncFrom(a)
	a.put("k", "v")
	stale.syncFrom(a)
	if a.delete("k"); a.Digest() == away.Digest() {
		t.Error("nothing would start a sync")
	}
	away.syncFrom(a)
	away.syncFrom(stale)
	away.want("k")
}

func TestAClockStaysSmallOverAThousandRestarts(t *testing.T) {
	m := newMember(t, "a")
	for run := range 1000 {
		m = m.backup()
		m.put("k", fmt.Sprint(run))
	}
	m.want("k", "999")
	if clock := m.View().Get("k").Versions()[0].Clock; len(clock) != keptWriters+1 || len(m.Summary()) > 16*1000 {
		t.Errorf("the clock has %d entries, and the store's vector %d bytes", len(clock), len(m.Summary()))
	}
}

func TestOneKeysConflictsMayTakeSeveralPages(t *testing.T) {
	a, b := newMember(t, "a"), newMember(t, "b")
	for i := range 20 {
		writer := newMember(t, "w")
		writer.put("k", fmt.Sprintf("%1000d", i))
		a.follow(writer.notes...)
	}
	pages := b.pagesFrom(a, 4000)
	var changes []Change
	b.Observe(func(c []Change, _ *View) { changes = append(changes, c...) })
	must(t, b.Merge(pages))
	if len(pages) < 5 || slices.ContainsFunc(pages, func(p []byte) bool { return len(p) > 4000 }) || b.dump() != a.dump() || len(changes) != 1 {
		t.Errorf("%d pages brought %d versions in %d changes", len(pages), len(b.shown("k")), len(changes))
	}
}

func TestABadPageSpoilsItsWholeSync(t *testing.T) {
	a, b := newMember(t, "a"), newMember(t, "b")
	a.put("k", "v")
	if err := b.Merge(append(b.pagesFrom(a, 0), []byte("junk"))); !errors.Is(err, errMalformed) || b.Digest() != 0 {
		t.Errorf("the merge gave %v, and left %s", err, b.dump())
	}
}

func TestAPeerRestoredBetweenTwoPagesBringsNothingBack(t *testing.T) {
	a, b := newMember(t, "a"), newMember(t, "b")
	a.put("k", "v")
	restored := a.backup()
	a.delete("k")
	must(t, b.Merge(append(b.pagesFrom(a, 0), b.pagesFrom(restored, 0)...)))
	b.want("k")
}
