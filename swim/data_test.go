package swim

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// history draws a member's versions in order, with what each should hold.
func history(t *rapid.T) (versions []*Member, truths []map[string]string) {
	m := &Member{ID: IDOf("a"), Name: "a", Data: Data{Version: 1}}
	truth := map[string]string{}
	versions, truths = append(versions, m), append(truths, maps.Clone(truth))
	// Enough keys and deletions that some deletions are forgotten.
	write := rapid.Custom(func(t *rapid.T) Entry {
		return Entry{Key: fmt.Sprint(rapid.IntRange(0, 150).Draw(t, "key")), Value: []byte(rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "value"))}
	})
	for range rapid.IntRange(1, 12).Draw(t, "steps") {
		writes := rapid.SliceOfN(write, 0, 200).Draw(t, "writes")
		if rapid.Bool().Draw(t, "clear") {
			for _, key := range slices.Sorted(maps.Keys(truth)) {
				writes = slices.Insert(writes, len(writes)/2, Entry{Key: key, Deleted: true})
			}
		}
		for _, e := range writes {
			if truth[e.Key] = string(e.Value); e.Deleted {
				delete(truth, e.Key)
			}
		}
		if diff := m.Data.edit(writes); len(diff.Entries) > 0 {
			next := *m
			next.Data = m.Data.then(diff)
			m = &next
			versions, truths = append(versions, m), append(truths, maps.Clone(truth))
		} else if !maps.Equal(truth, truths[len(truths)-1]) {
			t.Fatal("writes that change something made no difference")
		}
	}
	return versions, truths
}

func values(d Data) map[string]string {
	held := map[string]string{}
	for _, e := range d.Entries {
		if value, ok := d.Get(e.Key); ok {
			held[e.Key] = string(value)
		}
	}
	return held
}

func TestAnyHolderCanCatchUpFromAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		versions, truths := history(t)
		for i, behind := range versions {
			for j, ahead := range versions[i:] {
				diff := ahead.Data.since(behind.Data.Version)
				caughtUp := behind.Data.then(diff)
				if got, want := values(caughtUp), truths[i+j]; !maps.Equal(got, want) || !caughtUp.valid() {
					t.Fatalf("version %d brought up to %d holds %v, want %v", i+1, i+j+1, got, want)
				}
			}
		}
	})
}

func TestMergedUpdatesSayWhatTheyWouldInTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		versions, truths := history(t)
		from := rapid.IntRange(0, len(versions)-1).Draw(t, "from")
		merged := versions[from].difference(Data{})
		for _, m := range versions[from+1:] {
			step := m.difference(m.Data.since(m.Data.Version - 1))
			if rapid.Bool().Draw(t, "reversed") {
				merged = step.Merge(merged)
			} else {
				merged = merged.Merge(step)
			}
		}
		whole := (*Update)(versions[from]).Merge(merged)
		if got, want := values(whole.Data), truths[len(truths)-1]; !maps.Equal(got, want) || !whole.Whole() {
			t.Fatalf("it holds %v, want %v", got, want)
		}
	})
}

func TestDeletionsAreForgottenPastABound(t *testing.T) {
	d := Data{Version: 1}
	for i := range 10 * keptDeletions {
		d = d.then(d.edit([]Entry{{Key: fmt.Sprint(i)}}))
		d = d.then(d.edit([]Entry{{Key: fmt.Sprint(i), Deleted: true}}))
	}
	if len(d.Entries) != keptDeletions {
		t.Fatalf("%d entries are kept", len(d.Entries))
	}
	if d.since(d.Floor-1).Base != 0 || d.since(d.Floor).Base == 0 {
		t.Fatal("only a holder from before the floor should get the whole record")
	}
}
