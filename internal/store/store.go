// Package store owns the data folder: its lock, its format version, the API
// token and the durable state. It gives the stored values no meaning.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"go.etcd.io/bbolt"
)

// formatVersion rises when an older agent would misread the folder.
const formatVersion = 1

// The files of the data folder.
const (
	formatFile = "format"
	tokenFile  = "token"
	stateFile  = "state.db"
)

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	dir   *os.File // holds the lock
	db    *bbolt.DB
	token string

	mu       sync.Mutex
	damage   []string
	writeErr error // the outcome of the last write
}

// Open makes the folder if need be, and locks it against a second agent.
func Open(path string) (*Store, error) {
	s := &Store{}
	if err := s.open(path); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot use the data folder %s: %w", path, err)
	}
	return s, nil
}

func (s *Store) open(path string) (err error) {
	if err = os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	if s.dir, err = os.Open(path); err != nil {
		return err
	}
	// Locking the folder itself leaves one of a newer format untouched.
	if err = syscall.Flock(int(s.dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another agent is using it; stop that one, or give this one its own --data-dir")
	} else if err != nil {
		return err
	}
	if err = s.checkFormat(); err != nil {
		return err
	}
	if err = s.loadToken(); err != nil {
		return err
	}
	return s.openState()
}

// Close releases the folder.
func (s *Store) Close() {
	if s.db != nil {
		s.db.Close()
	}
	s.dir.Close()
}

// Token returns the API's bearer token.
func (s *Store) Token() string { return s.token }

// Problems says, in a sentence each, what was found damaged and whether the disk refuses writes.
func (s *Store) Problems() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	problems := append([]string(nil), s.damage...)
	if s.writeErr != nil {
		problems = append(problems, s.writeErr.Error())
	}
	return problems
}

// Writable reports whether the last write reached the disk.
func (s *Store) Writable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeErr == nil
}

func (s *Store) path(name string) string { return filepath.Join(s.dir.Name(), name) }

func (s *Store) checkFormat() error {
	text, err := s.readLine(formatFile, strconv.Itoa(formatVersion), "nothing was lost", func(line string) bool {
		_, err := strconv.ParseUint(line, 10, 31)
		return err == nil
	})
	if version, _ := strconv.Atoi(text); version > formatVersion {
		return fmt.Errorf("it has format %d, and this swimd reads up to %d; run a newer swimd, or use another --data-dir", version, formatVersion)
	}
	return err
}

func (s *Store) loadToken() (err error) {
	s.token, err = s.readLine(tokenFile, rand.Text(), "API clients need the new token", func(line string) bool {
		return line != "" && !strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' })
	})
	return err
}

// readLine reads a file of one line, and writes fresh in place of a missing or damaged one.
func (s *Store) readLine(name, fresh, loss string, valid func(string) bool) (string, error) {
	data, err := os.ReadFile(s.path(name))
	switch line := strings.TrimSpace(string(data)); {
	case err == nil && valid(line):
		return line, nil
	case err == nil:
		err = s.setAside(name, errors.New("it is not the one line expected"), loss)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err != nil {
		return "", err
	}
	return fresh, WriteFile(s.path(name), []byte(fresh+"\n"))
}

// setAside renames a damaged file, for an operator to look at.
func (s *Store) setAside(name string, cause error, loss string) error {
	aside, err := s.reserveAside(name)
	if err == nil {
		err = os.Rename(s.path(name), aside)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w) and cannot be set aside: %w", name, cause, err)
	}
	s.reportDamage(name, cause, aside, loss)
	return nil
}

// reserveAside returns a path that no earlier damaged file has.
func (s *Store) reserveAside(name string) (string, error) {
	file, err := os.CreateTemp(s.dir.Name(), name+".damaged-*")
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

func (s *Store) reportDamage(what string, cause error, aside, loss string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.damage = append(s.damage, fmt.Sprintf("%s was damaged (%v) and is set aside as %s: %s", what, cause, aside, loss))
}
