package kv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/store"
)

// together queues writes, in order, behind one that waits for the disk. Then it lets them all go.
// Commits after that first one end with outcome.
func together(m *member, outcome error, writes ...func() error) []error {
	disk := make(chan struct{})
	m.commit = func() error {
		<-disk
		m.commit = func() error { return outcome }
		return nil
	}
	var all sync.WaitGroup
	all.Go(func() { m.put("first", "") })
	errs := make([]error, len(writes))
	for i, write := range writes {
		synctest.Wait()
		all.Go(func() { errs[i] = write() })
	}
	synctest.Wait()
	m.View().Get("first") // a read does not wait for the disk
	close(disk)
	all.Wait()
	m.commit = nil
	return errs
}

func putIf(m *member, key, value string, c Condition) func() error {
	return func() error {
		_, err := m.Put(key, []byte(value), c)
		return err
	}
}

func wantErrors(t *testing.T, got []error, want ...error) {
	t.Helper()
	if !slices.EqualFunc(got, want, errors.Is) {
		t.Errorf("the outcomes are %v, want %v", got, want)
	}
}

func TestWritesThatShareANoteAreCheckedAgainstThoseAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember(t, "a")
		same, absent := Condition{Match: []string{m.put("k", "old")}}, Condition{NoneMatch: []string{Any}}
		errs := together(m, nil,
			putIf(m, "k", "one", same), putIf(m, "k", "two", same), func() error { return m.Delete("k", same) },
			putIf(m, "new", "one", absent), putIf(m, "new", "two", absent), func() error { return m.Delete("new", Condition{}) }, putIf(m, "new", "three", absent))
		wantErrors(t, errs, nil, ErrCondition, ErrCondition, nil, ErrCondition, nil, nil)
		m.want("k", "one")
		if m.want("new", "three"); len(m.notes) != 3 {
			t.Errorf("there are %d notes, want the writes to share one", len(m.notes))
		}
	})
}

func TestANoteIsBoundedAndTheRestFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember(t, "a")
		var writes []func() error
		for i := range 10 {
			writes = append(writes, putIf(m, fmt.Sprint(i), strings.Repeat("x", api.MaxValue), Condition{}))
		}
		must(t, errors.Join(together(m, nil, writes...)...))
		for _, entry := range m.notes {
			if size := len(entry.Batch.Body); size > 1<<20 || m.View().Counts.Keys != 11 {
				t.Errorf("a note has %d bytes, and there are %d keys", size, m.View().Counts.Keys)
			}
		}
	})
}

func TestAFailedCommitFailsItsGroupAndItsIDsAreNotUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, absent := newMember(t, "a").setClock(2020), Condition{NoneMatch: []string{Any}}
		wantErrors(t, together(m, errDisk, putIf(m, "k", "unsettled", absent), putIf(m, "k", "refused", absent)), errDisk, errDisk)
		m.want("k")
		m.setClock(2021).put("k", "later")
		m.follow(m.notes[1]) // it reached the disk after all
		m.want("k", "later", "unsettled")
	})
}

func TestAWriteThatIsTurnedAwayAddsNothingToTheVector(t *testing.T) {
	m := newMember(t, "a")
	for range 20 {
		m.commit = func() error { return disseminate.ErrBusy }
		wantErrors(t, []error{putIf(m, "k", "refused", Condition{})()}, disseminate.ErrBusy)
		m.commit = nil
		m.put("k", "v")
	}
	if seen, _ := m.state.seen.snapshot().whole(wholeBytes); len(slices.Collect(seen.Spans())) != 1 {
		t.Errorf("one run left %v", slices.Collect(seen.Spans()))
	}
}

func TestTheTagNoticesALoserThatTheWriterHasNotSeen(t *testing.T) {
	a, b := newMember(t, "a").setClock(2021), newMember(t, "b").setClock(2020)
	read := a.put("k", "wins")
	b.put("k", "loses")
	a.syncFrom(b)
	wantErrors(t, []error{putIf(a, "k", "blind", Condition{Match: []string{read}})()}, ErrCondition)
	a.want("k", "wins", "loses")
	must(t, putIf(a, "k", "settled", Condition{Match: []string{a.View().Get("k").Tag()}})())
	b.follow(a.notes[1])
	b.want("k", "settled")
}

func TestAFullStoreRefusesOnlyLocalGrowth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, peer, large := newMember(t, "a"), newMember(t, "b"), strings.Repeat("x", api.MaxValue)
		for i := range api.MaxValuesBytes/api.MaxValue - 1 {
			m.put(fmt.Sprint(i), large)
			m.notes = nil
		}
		errs := together(m, nil, putIf(m, "fits", large[minCharge:], Condition{}), putIf(m, "empty", "", Condition{}))
		if wantErrors(t, errs, nil, ErrFull); !strings.Contains(fmt.Sprint(errs[1]), "67109120 bytes, and the limit is 67108864") {
			t.Errorf("the refusal is %q", errs[1])
		}
		peer.put("merged", large)
		m.syncFrom(peer)
		m.want("merged", large)
		m.put("0", strings.ToUpper(large))
		m.put("1", "smaller")
		m.delete("2")
		m.put("empty", "")
	})
}

func TestAListHasJustTheKeysUnderItsPrefixesAsOfItsView(t *testing.T) {
	m := newMember(t, "a")
	for _, key := range []string{"b/2", "a", "b", "b/1", "b0", "B/3", "c/é"} {
		m.put(key, "")
	}
	view := m.View()
	m.delete("b/1")
	m.put("b/0", "")
	var keys []string
	for e := range view.List(Under("c/", "b/1", "b/", "none")) {
		keys = append(keys, e.key)
	}
	if !slices.Equal(keys, []string{"b/1", "b/2", "c/é"}) {
		t.Errorf("the list is %q", keys)
	}
}

func TestACheckpointSavesOnlyWhatChangedAndOnlyForItsCluster(t *testing.T) {
	disk, err := store.Open(t.TempDir())
	must(t, err)
	defer disk.Close()
	m, peer := newMember(t, "a"), newMember(t, "b")
	save := func(want int) {
		t.Helper()
		edits := m.Changes()
		must(t, disk.Write(edits...))
		loaded := newMember(t, "a")
		if must(t, loaded.load(disk)); loaded.dump() != m.dump() || len(edits) != want || loaded.follow(m.notes...) {
			t.Errorf("%d edits, want %d; they saved\n%s\nof\n%s", len(edits), want, loaded.dump(), m.dump())
		}
	}
	m.put("kept", "")
	m.put("deleted", "v")
	m.put("contested", "\xff")
	save(4)
	save(0)
	peer.put("contested", "theirs")
	m.syncFrom(peer)
	m.delete("deleted")
	save(3)
	peer.put("brief", "")
	peer.delete("brief")
	m.syncFrom(peer)
	save(1)
	if other, err := Open(disk, "other", "a", m); err != nil || other.Digest() != 0 || other.View().Counts.Keys != 0 {
		t.Errorf("another cluster has values, or %v", err)
	}
}
