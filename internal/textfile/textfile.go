// Package textfile reads small files that people write, however their editor saved them.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize keeps a mistyped path, such as a log or a device, from filling memory.
const maxSize = 16 << 20

// Read returns a file as UTF-8, whatever byte order mark it was saved with.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(file)
}

// ReadFrom is Read for a file that is open.
func ReadFrom(file *os.File) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", file.Name(), maxSize>>20)
	}
	return text, err
}
