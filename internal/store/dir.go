package store

import (
	"errors"
	"os"
)

// SyncDir makes the creation, renaming or removal of a folder's files survive a crash.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
