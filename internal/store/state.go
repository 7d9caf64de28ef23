package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// Table is a set of values of one type, by key, in the state file.
type Table[V any] string

// Edit is one change to a table. See Store.Write.
type Edit func(*bbolt.Tx) error

// Put returns the edit that stores a value.
func (t Table[V]) Put(key string, value V) Edit {
	return func(tx *bbolt.Tx) error {
		data, err := cbor.Marshal(value)
		if err != nil {
			return err
		}
		bucket, err := tx.CreateBucketIfNotExists([]byte(t))
		if err != nil {
			return err
		}
		// bbolt checksums its meta pages only.
		return bucket.Put([]byte(key), binary.BigEndian.AppendUint32(data, checksum([]byte(key), data)))
	}
}

// Delete returns the edit that removes a key, if it is there.
func (t Table[V]) Delete(key string) Edit {
	return func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket([]byte(t)); bucket != nil {
			return bucket.Delete([]byte(key))
		}
		return nil
	}
}

// Load returns the whole table.
func (t Table[V]) Load(s *Store) (map[string]V, error) {
	values := map[string]V{}
	if err := t.Each(s, func(key string, value V) { values[key] = value }); err != nil {
		return nil, err
	}
	return values, nil
}

// Each shows a function the whole table, in the order of its keys.
func (t Table[V]) Each(s *Store, visit func(key string, value V)) error {
	err := s.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(t))
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(key, stored []byte) error {
			var value V
			err := cbor.Unmarshal(stored[:len(stored)-crc32.Size], &value)
			if err == nil {
				visit(string(key), value)
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("cannot read the %s in %s: %w", t, s.path(stateFile), err)
	}
	return nil
}

// Write makes all the edits or none, and returns once they are on the disk.
func (s *Store) Write(edits ...Edit) error {
	if len(edits) == 0 {
		return nil
	}
	err := s.db.Update(func(tx *bbolt.Tx) error {
		for _, edit := range edits {
			if err := edit(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("cannot write to %s: %w; free some space or repair the disk, then try again", s.path(stateFile), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeErr = err
	return err
}

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}

func (s *Store) openState() (err error) {
	const loss = "registrations, tags and drain made through the API are lost, and so are the remembered peers and any shared values that no peer has"
	path := s.path(stateFile)
	switch info, statErr := os.Stat(path); {
	case errors.Is(statErr, fs.ErrNotExist):
		return s.createState()
	case statErr == nil && info.Size() == 0:
		err = errors.New("it is empty") // bbolt would start afresh without a word
	default:
		s.db, err = openVerified(path)
	}
	if !isDamage(err) {
		return err
	}
	if err := s.setAside(stateFile, err, loss); err != nil {
		return err
	}
	return s.createState()
}

// createState leaves nothing half-made on a full disk, which the next start would take for damage.
func (s *Store) createState() (err error) {
	if s.db, err = openVerified(s.path(stateFile)); err != nil {
		os.Remove(s.path(stateFile))
	}
	return err
}

// isDamage tells a fault of the file's content from one of its surroundings, such as permissions.
func isDamage(err error) bool {
	surroundings := errors.As(err, new(*fs.PathError)) || errors.As(err, new(syscall.Errno)) || errors.Is(err, bbolterrors.ErrTimeout)
	return err != nil && !surroundings
}

// openVerified reads the whole file now, so that damage cannot surface later.
func openVerified(path string) (db *bbolt.DB, err error) {
	// On a damaged page bbolt panics, or reads past the end of its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("its pages do not fit together")
		}
		if err != nil && db != nil {
			db.Close()
			db = nil
		}
	}()
	if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second}); err != nil {
		return nil, err
	}
	return db, db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error { return bucket.ForEach(verify) })
	})
}

func verify(key, stored []byte) error {
	end := max(len(stored)-crc32.Size, 0)
	if !bytes.Equal(stored[end:], binary.BigEndian.AppendUint32(nil, checksum(key, stored[:end]))) {
		return errors.New("a value does not match its checksum")
	}
	return nil
}
