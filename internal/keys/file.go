package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/textfile"
)

// Read reads a key file.
func Read(path string) (*memberlist.Keyring, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot use the key file: %w; give it to the agent's user, which for the package is `chown swimd: %s`", err, path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the key file: %w", err)
	}
	return Parse(path, string(text))
}

// Write replaces a key file, or the file that it links to.
func Write(path string, keys ...[]byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	var text strings.Builder
	for _, key := range keys {
		text.WriteString(Encode(key) + "\n")
	}
	if err := store.WriteFile(path, []byte(text.String())); err != nil {
		return fmt.Errorf("cannot write the key file %s: %w; the agent needs to write in its folder", path, err)
	}
	return nil
}
