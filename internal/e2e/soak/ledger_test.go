//go:build e2e

package soak

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
)

type outcome string

const (
	inDoubt      outcome = "in doubt"
	acknowledged outcome = "acknowledged"
	refused      outcome = "refused"
)

// valueWrite is a put or a delete. Its condition lets it replace only what its writer had read.
type valueWrite struct {
	member int
	// value is that of no other write.
	value    string
	deletes  bool
	replaces []string
	outcome  outcome
}

// ledger holds every write of a shared value, by key. It trusts none of the agents' clocks.
type ledger struct {
	mu     sync.Mutex
	writes map[string][]*valueWrite
}

func (l *ledger) begin(member int, key string, replaces []string, deletes bool) *valueWrite {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writes == nil {
		l.writes = map[string][]*valueWrite{}
	}
	w := &valueWrite{member, fmt.Sprintf("%s/%d by m%d", key, len(l.writes[key]), member), deletes, replaces, inDoubt}
	l.writes[key] = append(l.writes[key], w)
	return w
}

func (l *ledger) end(w *valueWrite, result outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w.outcome = result
}

// checkRead judges a read at any time. The member need know of no writes but its own.
func (l *ledger) checkRead(member int, key string, shown []string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return judgeKey(l.writes[key], shown, func(w *valueWrite) bool { return w.member == member })
}

// checkOutcome judges all the keys of a member that should know of every write.
func (l *ledger) checkOutcome(shown map[string][]string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range shown {
		if l.writes[key] == nil {
			return fmt.Errorf("it holds %s, which should not exist", key)
		}
	}
	for key, writes := range l.writes {
		if err := judgeKey(writes, shown[key], func(*valueWrite) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

func judgeKey(writes []*valueWrite, shown []string, known func(*valueWrite) bool) error {
	possible, seen := map[string]bool{}, map[string]bool{}
	for _, w := range writes {
		if w.outcome == refused {
			continue
		}
		possible[w.value] = !w.deletes
		for _, old := range w.replaces {
			if seen[old] = true; w.outcome == acknowledged && known(w) && slices.Contains(shown, old) {
				return fmt.Errorf("a dead version came back: it shows %q, though %+v", shown, *w)
			}
		}
	}
	for _, w := range writes {
		if w.outcome == acknowledged && known(w) && !w.deletes && !seen[w.value] && !slices.Contains(shown, w.value) {
			return fmt.Errorf("a write vanished unseen: it shows %q, and nobody has replaced %+v", shown, *w)
		}
	}
	for _, value := range shown {
		if !possible[value] {
			return fmt.Errorf("it shows %q, which was refused or never written", value)
		}
	}
	return nil
}

func TestLedgerNoticesEachBreach(t *testing.T) {
	var l ledger
	write := func(member int, key string, deletes bool, result outcome, replaces ...string) string {
		w := l.begin(member, key, replaces, deletes)
		l.end(w, result)
		return w.value
	}
	old := write(0, "k", false, acknowledged)
	left, right := write(1, "k", false, acknowledged, old), write(2, "k", false, acknowledged, old)
	late, doubtful := write(3, "k", false, refused, left), write(4, "k", false, inDoubt)
	deleted := write(0, "gone", false, acknowledged)
	write(1, "gone", true, acknowledged, deleted)
	type keys = map[string][]string
	for _, c := range []struct {
		name, want string
		verdict    error
	}{
		{"sound", "", l.checkOutcome(keys{"k": {left, right}})},
		{"made after all", "", l.checkOutcome(keys{"k": {left, right, doubtful}})},
		{"lost loser", "vanished unseen", l.checkOutcome(keys{"k": {right}})},
		{"false conflict", "came back", l.checkOutcome(keys{"k": {left, right, old}})},
		{"undeleted", "came back", l.checkOutcome(keys{"k": {left, right}, "gone": {deleted}})},
		{"refused", "was refused", l.checkOutcome(keys{"k": {left, right, late}})},
		{"ghost", "should not exist", l.checkOutcome(keys{"k": {left, right}, "ghost": {"boo"}})},
		{"behind others", "", l.checkRead(2, "gone", []string{deleted})},
		{"behind its own delete", "came back", l.checkRead(1, "gone", []string{deleted})},
		{"behind its own put", "vanished unseen", l.checkRead(1, "k", []string{right})},
		{"other winner", "members differ", holdings{"k": {{Version: "a"}, {Version: "b"}}}.checkEqual(holdings{"k": {{Version: "b"}, {Version: "a"}}})},
		{"missing key", "members differ", holdings{}.checkEqual(holdings{"k": {{}}})},
	} {
		wantVerdict(t, c.name, c.verdict, c.want)
	}
}

func TestValueMirrorNoticesEachBreach(t *testing.T) {
	item := func(kind api.ItemType, version string) api.Line {
		return api.Line{Item: api.Item{Type: kind, Content: api.Content{Key: "k"}, Version: version}}
	}
	snapshot, first, deleted, second := item(api.Snapshot, ""), item(api.ValueSet, "a-1"), item(api.ValueDeleted, ""), item(api.ValueSet, "a-2")
	for _, c := range []struct {
		name, want string
		stream     []api.Line
	}{
		{"sound", "", []api.Line{snapshot, first, deleted, second}},
		{"lost change", "has k as", []api.Line{snapshot, first}},
		{"undeleted", "came back", []api.Line{snapshot, first, deleted, first, second}},
	} {
		var m valueMirror
		wantVerdict(t, c.name, cmp.Or(takeAll(m.take, c.stream), m.check([]api.Value{{Winner: api.Winner{Key: "k", Version: "a-2"}}})), c.want)
	}
}
