package eventlog

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzSegments opens a log of two files with any content. It must open, be
// read to its end in order, and take a write that is there after a restart.
func FuzzSegments(f *testing.F) {
	l := open(f, f.TempDir())
	must(f, write(l, true, 2, 1))
	must(f, write(l, true, 3))
	_, err := l.Write(&disseminate.Write{Records: []*disseminate.Record{{Gap: &disseminate.Gap{Skips: []disseminate.Skip{{Member: "a"}}}}}})
	must(f, err)
	l.Close()
	var files [2][]byte
	for i, s := range l.segments {
		data, err := os.ReadFile(s.path)
		must(f, err)
		files[i] = data[:s.size]
	}
	f.Add(files[0], files[1], true)
	f.Add(files[0], files[1][:len(files[1])-3], false)

	f.Fuzz(func(t *testing.T, first, second []byte, summed bool) {
		fuzztest.BoundAllocation(t, 8<<20+1000*(len(first)+len(second)))
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, "events-test"), 0o700))
		for i, data := range [][]byte{first, second} {
			if summed {
				data = withChecksums(data)
			}
			must(t, os.WriteFile(filepath.Join(dir, "events-test", segmentName(uint64(i+1))), data, 0o600))
		}
		l := open(t, dir)
		readInOrder(t, l)
		must(t, write(l, true, 1))
		_, end := l.Bounds()
		l.Close()
		l = open(t, dir)
		defer l.Close()
		if entries, _, err := l.NewReader(end - 1).Read(1); err != nil || len(entries) != 1 || entries[0].Position != end-1 {
			t.Fatalf("the event written at %d reads back as %+v, %v", end-1, entries, err)
		}
	})
}

// withChecksums gets changed frames past their checksums, to the code behind.
func withChecksums(data []byte) []byte {
	data = slices.Clone(data)
	for rest := data; len(rest) >= frameHeader; {
		size := frameHeader + int(binary.BigEndian.Uint32(rest[4:]))
		if size > len(rest) {
			break
		}
		binary.BigEndian.PutUint32(rest, checksum(rest[4:size]))
		rest = rest[size:]
	}
	return data
}

// readInOrder holds a reader to what the feed relies on: each entry has the position that comes next.
func readInOrder(t *testing.T, l *Log) {
	for r := l.NewReader(0); ; {
		position := r.Position
		entries, loss, err := r.Read(100)
		must(t, err)
		if len(entries) == 0 && loss == nil {
			return
		}
		if r.Position <= position {
			t.Fatalf("a read from %d ended at %d", position, r.Position)
		}
		for _, e := range entries {
			if e.Position > position || e.End() <= position {
				t.Fatalf("the entry for position %d covers %d to %d", position, e.Position, e.End())
			}
			if position = e.End(); e.Batch != nil {
				e.Events()
			}
		}
	}
}
