package grouptest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

// Journal is one group's history. It is a file, so that the lines that other processes append have one order with ours.
type Journal struct {
	Path string

	t       testing.TB
	file    *os.File
	mu      sync.Mutex
	read    int64
	entries []Entry
}

// NewJournal returns an empty journal.
func NewJournal(t testing.TB) *Journal {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal")
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return &Journal{Path: path, t: t, file: file}
}

// Number returns the place of one of a Source's events in its key.
func Number(item api.Item) int {
	number, _, _ := strings.Cut(string(item.Bytes()), " ")
	n, _ := strconv.Atoi(number)
	return n
}

// Record appends a line: STEP INSTANCE KEY N.
func (j *Journal) Record(step Step, instance string, item api.Item) {
	if _, err := fmt.Fprintln(j.file, step, instance, item.Key, Number(item)); err != nil {
		j.t.Error(err)
	}
}

// Entries returns all whole lines so far.
func (j *Journal) Entries() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	lines := bufio.NewReader(io.NewSectionReader(j.file, j.read, 1<<40))
	for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
		var e Entry
		if _, err := fmt.Sscan(line, &e.Step, &e.Instance, &e.Key, &e.N); err != nil {
			j.t.Errorf("the journal has %q: %v", line, err)
		}
		j.entries, j.read = append(j.entries, e), j.read+int64(len(line))
	}
	return j.entries
}

// Count counts a step of one instance, or with "" of all.
func (j *Journal) Count(step Step, instance string) (count int) {
	for _, e := range j.Entries() {
		if e.Step == step && (instance == "" || e.Instance == instance) {
			count++
		}
	}
	return count
}

// Verify waits until all that a source has published is acknowledged. It fails at the first breach of a promise.
func (j *Journal) Verify(source *Source, promise Promise) {
	j.t.Helper()
	agenttest.Eventually(j.t, func() error {
		entries := j.Entries()
		if err := Check(entries, promise); err != nil {
			j.t.Fatal(err)
		}
		return Complete(entries, source.Published())
	})
}
