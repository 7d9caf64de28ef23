package groups

import (
	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
)

// eventLog is what groups need of the event log. Tests keep one in memory.
type eventLog interface {
	Bounds() (first, end uint64)
	Floor() (*disseminate.Checkpoint, error)
	Seek(past func(*disseminate.Checkpoint) bool) uint64
	reader() reader
}

// reader returns some entries from a position on, or else a loss, and the position after them. It is for one goroutine at a time.
type reader func(position uint64) (_ []eventlog.Entry, next uint64, _ *eventlog.Loss, _ error)

const readBytes = 256 << 10

type diskLog struct{ *eventlog.Log }

func (l diskLog) reader() reader {
	r := l.NewReader(0)
	return func(position uint64) ([]eventlog.Entry, uint64, *eventlog.Loss, error) {
		r.Position = position
		entries, loss, err := r.Read(readBytes)
		return entries, r.Position, loss, err
	}
}
