package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/swimd/swimd/httpapi/api"
)

// lineBatcher makes an event of each line that is not blank. A batch is all the
// lines that have come, so a slow pipe is not kept waiting and a file goes fast.
type lineBatcher struct {
	in *bufio.Reader
	// keySize is what each event adds to a batch beside its payload.
	keySize int
	number  int
}

func newLineBatcher(in io.Reader, keySize int) *lineBatcher {
	const bomAndLineEnd = 5
	return &lineBatcher{in: bufio.NewReaderSize(in, api.MaxPayload+bomAndLineEnd), keySize: keySize}
}

// next returns the next batch, and any error that comes after it.
func (b *lineBatcher) next() (events []api.Content, _ error) {
	for size := 0; len(events) < api.MaxBatchEvents && size < api.MaxBatchBytes/2 && (len(events) == 0 || b.lineWaits()); {
		line, err := b.in.ReadSlice('\n')
		if b.number++; b.number == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		switch {
		case len(line) > api.MaxPayload:
			return events, fmt.Errorf("line %d is over the limit for a payload of %d bytes", b.number, api.MaxPayload)
		case err != nil && !errors.Is(err, io.EOF):
			return events, fmt.Errorf("cannot read line %d: %w", b.number, err)
		case len(bytes.TrimSpace(line)) > 0:
			events, size = append(events, api.NewContent("", bytes.Clone(line))), size+len(line)+b.keySize
		}
		if err != nil {
			return events, err
		}
	}
	return events, nil
}

func (b *lineBatcher) lineWaits() bool {
	buffered, _ := b.in.Peek(b.in.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}
