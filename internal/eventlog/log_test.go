package eventlog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/disseminate"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t failer, dir string) *Log {
	t.Helper()
	l, err := Open(dir, "test")
	must(t, err)
	return l
}

// write appends a batch of each size. An event's payload is its position.
func write(l *Log, newSegment bool, sizes ...int) error {
	_, position := l.Bounds()
	w := &disseminate.Write{}
	if newSegment {
		w.Start = &disseminate.Checkpoint{Position: position}
	}
	for _, size := range sizes {
		batch := &disseminate.Batch{First: disseminate.EventID{Origin: 1, Seq: position + 1}, Count: uint32(size)}
		var events []Event
		for range size {
			events, position = append(events, Event{Payload: fmt.Append(nil, "event ", position)}), position+1
		}
		batch.Body = Pack(events)
		w.Records = append(w.Records, &disseminate.Record{Batch: batch})
	}
	_, err := l.Write(w)
	return err
}

// readAll returns the first position of each entry, and "dropped" or "damaged" for each loss.
func readAll(t failer, l *Log, from uint64) string {
	t.Helper()
	var seen []string
	for r := l.NewReader(from); ; {
		entries, loss, err := r.Read(100)
		must(t, err)
		switch {
		case loss != nil && loss.Floor != nil:
			seen = append(seen, "dropped")
		case loss != nil:
			seen = append(seen, "damaged")
		case len(entries) == 0:
			return strings.Join(seen, " ")
		}
		for _, entry := range entries {
			if events, ok := entry.Events(); !ok || string(events[0].Payload) != fmt.Sprint("event ", entry.Position) {
				t.Fatal("position", entry.Position, "holds", events)
			}
			seen = append(seen, fmt.Sprint(entry.Position))
		}
	}
}

func expect(t *testing.T, l *Log, from uint64, want string, problems int) {
	t.Helper()
	if got := readAll(t, l, from); got != want || len(l.Problems()) != problems {
		t.Fatalf("from %d it reads %q, want %q; its problems are %q", from, got, want, l.Problems())
	}
}

func TestReadsFromAnyPositionAcrossSegmentsAndRuns(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	must(t, write(l, true, 1, 3))
	must(t, write(l, true))
	must(t, write(l, false, 2))
	l = open(t, dir) // as after a SIGKILL
	defer l.Close()
	must(t, write(l, true, 1))
	for from, want := range []string{"0 1 4 6", "1 4 6", "1 4 6", "1 4 6", "4 6", "4 6", "6", ""} {
		expect(t, l, uint64(from), want, 0)
	}
	_, err := l.Write(&disseminate.Write{Drop: 1})
	must(t, err)
	expect(t, l, 3, "dropped 4 6", 0)
	expect(t, l, 4, "4 6", 0)
	if files, _ := os.ReadDir(l.dir); len(files) != 2 {
		t.Errorf("the folder has %v", files)
	}
}

func TestWriteCutShortAnywhereLosesOnlyItself(t *testing.T) {
	l := open(t, t.TempDir())
	defer l.Close()
	must(t, write(l, true, 1, 2))
	synced := int(l.segments[0].size)
	must(t, write(l, false, 1, 1))
	whole, err := os.ReadFile(l.segments[0].path)
	must(t, err)
	dir := t.TempDir()
	path := filepath.Join(dir, filepath.Base(l.dir), segmentName(1))
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(whole[:rapid.IntRange(synced, int(l.segments[0].size)-1).Draw(t, "length")])
		if rapid.Bool().Draw(t, "padded") {
			data = append(data, make([]byte, len(whole)-len(data))...)
		}
		must(t, os.WriteFile(path, data, 0o600))
		after := open(t, dir)
		if got := readAll(t, after, 0); got != "0 1" && got != "0 1 3" || len(after.Problems()) > 0 {
			t.Fatal("it reads", got, "and reports", after.Problems())
		}
	})
}

func TestDamageIsKeptAsideAndReadersAreTold(t *testing.T) {
	for _, tc := range []struct {
		segment  int
		text     string
		want     string
		problems int
	}{
		{0, "event 1", "0 damaged 3 4 5 6 7 8", 0},
		{1, "", "0 1 2 damaged 6 7 8", 1},
		{2, "event 7", "0 1 2 3 4 5 6", 1},
	} {
		dir := t.TempDir()
		l := open(t, dir)
		for range 3 {
			must(t, write(l, true, 1, 1, 1))
		}
		l.Close()
		history := l.HistoryAt(9)
		path := l.segments[tc.segment].path
		data, err := os.ReadFile(path)
		must(t, err)
		data[bytes.Index(data, []byte(tc.text))] ^= 1
		must(t, os.WriteFile(path, data, 0o600))

		l = open(t, dir)
		expect(t, l, 0, tc.want, tc.problems)
		if kept, _ := os.ReadFile(path + asideSuffix); tc.problems > 0 && !bytes.Equal(kept, data) {
			t.Errorf("segment %d was not kept", tc.segment)
		}
		must(t, write(l, true, 5))
		if lostEnd := tc.segment == 2; l.Knows(history, 9) == lostEnd {
			t.Errorf("with segment %d damaged, knowing the old end is %v", tc.segment, lostEnd)
		}
		l.Close()
	}
}

func TestPositionsOfARestoredBackupAreNotTakenForTheOldOnes(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	l := open(t, dir)
	defer l.Close()
	must(t, write(l, true, 2))
	must(t, os.CopyFS(backup, os.DirFS(dir)))
	must(t, write(l, false, 2))
	old := l.HistoryAt(4)

	restored, stranger := open(t, backup), open(t, t.TempDir())
	defer restored.Close()
	defer stranger.Close()
	must(t, write(restored, true, 10))
	must(t, write(stranger, true, 10))
	if !l.Knows(old, 4) || l.Knows(old, 5) || !restored.Knows(old, 2) || restored.Knows(old, 3) || stranger.Knows(old, 0) {
		t.Error("a log knows a position that it should not, or the reverse")
	}
}

func TestPositionsStayKnownHoweverLittleARunWrote(t *testing.T) {
	dir := t.TempDir()
	given := map[uint64]History{}
	for run := range 6 {
		l := open(t, dir)
		if run%3 != 1 {
			must(t, write(l, true))
			must(t, write(l, false, 2))
		}
		for position, history := range given {
			if !l.Knows(history, position) {
				t.Fatalf("run %d does not know position %d", run, position)
			}
		}
		_, end := l.Bounds()
		given[end] = l.HistoryAt(end)
		l.Close()
	}
}

func TestFailedWriteLeavesNoTraceAndLaterOnesWork(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	must(t, write(l, true, 1))
	must(t, os.Rename(l.dir, l.dir+".away"))
	if err := write(l, true, 5); err == nil {
		t.Fatal("it wrote without its folder")
	}
	must(t, os.Rename(l.dir+".away", l.dir))
	must(t, write(l, true, 1, 1))
	expect(t, l, 0, "0 1 2", 0)
	l.Close()
	expect(t, open(t, dir), 0, "0 1 2", 0)
}
