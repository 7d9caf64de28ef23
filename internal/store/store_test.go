package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

const notes Table[string] = "notes"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestValuesAndTheTokenSurviveReopening(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	s := must(Open(dir))
	token := s.Token()
	check(t, s.Write(notes.Put("a", "1"), notes.Put("b", "2")))
	check(t, s.Write(notes.Delete("a")))
	s.Close()

	s = must(Open(dir))
	defer s.Close()
	if got := must(notes.Load(s)); !maps.Equal(got, map[string]string{"b": "2"}) || s.Token() != token || len(token) < 26 || len(s.Problems()) > 0 {
		t.Errorf("got %v, problems %q", got, s.Problems())
	}
	for _, name := range []string{tokenFile, stateFile} {
		if mode := must(os.Stat(s.path(name))).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestAFailedWriteChangesNothingAndIsReportedUntilOneSucceeds(t *testing.T) {
	s := must(Open(t.TempDir()))
	defer s.Close()
	err := s.Write(notes.Put("a", "1"), func(*bbolt.Tx) error { return errors.New("no space") })
	if err == nil || len(must(notes.Load(s))) > 0 || len(s.Problems()) != 1 {
		t.Errorf("error %v, problems %q", err, s.Problems())
	}
	if check(t, s.Write(notes.Put("a", "1"))); len(s.Problems()) > 0 {
		t.Errorf("still %q", s.Problems())
	}
}

func TestASecondAgentIsRefused(t *testing.T) {
	dir := t.TempDir()
	defer must(Open(dir)).Close()
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "another agent is using it") {
		t.Error(err)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, formatFile), []byte("2\n"), 0o600))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Error(err)
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 {
		t.Errorf("the folder now holds %v", files)
	}
}

func TestADamagedFileIsSetAsideAndReported(t *testing.T) {
	empty := func([]byte) []byte { return nil }
	noise := func(data []byte) []byte { return bytes.Repeat([]byte{0xfe}, len(data)) }
	metaPages := 2 * os.Getpagesize()
	for name, c := range map[string]struct {
		file   string
		damage func([]byte) []byte
	}{
		"empty token":   {tokenFile, empty},
		"noisy format":  {formatFile, noise},
		"empty state":   {stateFile, empty},
		"noisy state":   {stateFile, noise},
		"cut to a stub": {stateFile, func(data []byte) []byte { return data[:100] }},
		"cut short":     {stateFile, func(data []byte) []byte { return data[:3*metaPages] }},
		"noisy pages":   {stateFile, func(data []byte) []byte { return append(data[:metaPages], noise(data[metaPages:])...) }},
		"zeroed pages":  {stateFile, func(data []byte) []byte { clear(data[metaPages:]); return data }},
		"changed value": {stateFile, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("value 7."), []byte("value 8.")) }},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := must(Open(dir))
			var edits []Edit
			for i := range 2000 {
				edits = append(edits, notes.Put(fmt.Sprint(i), fmt.Sprintf("value %d.", i)))
			}
			check(t, s.Write(edits...))
			s.Close()
			path := filepath.Join(dir, c.file)
			damaged := c.damage(must(os.ReadFile(path)))
			check(t, os.WriteFile(path, damaged, 0o600))

			s = must(Open(dir))
			defer s.Close()
			aside := must(filepath.Glob(path + ".damaged-*"))
			if len(aside) != 1 || !bytes.Equal(must(os.ReadFile(aside[0])), damaged) {
				t.Fatalf("set aside: %q", aside)
			}
			if problems := s.Problems(); len(problems) != 1 || !strings.Contains(problems[0], aside[0]) {
				t.Errorf("problems: %q", problems)
			}
			check(t, s.Write(notes.Put("a", "1")))
		})
	}
}

func TestGossipStateBelongsToOneNameAndCluster(t *testing.T) {
	s := must(Open(t.TempDir()))
	defer s.Close()
	check(t, s.SaveGossip(Identity{"a", "prod"}, []byte("state")))
	for who, want := range map[Identity]string{{"a", "prod"}: "state", {"b", "prod"}: "", {"a", "test"}: ""} {
		if got := must(s.Gossip(who)); string(got) != want {
			t.Errorf("%v gets %q", who, got)
		}
	}
	check(t, s.SetGossipAside([]byte("state"), errors.New("unreadable")))
	if got := must(s.Gossip(Identity{"a", "prod"})); got != nil || len(s.Problems()) != 1 {
		t.Errorf("once set aside: %q, problems %q", got, s.Problems())
	}
}
