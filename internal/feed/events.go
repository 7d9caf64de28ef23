package feed

import (
	"encoding/json"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/inert"
	"github.com/swimd/swimd/internal/recent"
)

const (
	// tailBytes bounds the latest records that readers share. One that is further behind reads the disk.
	// The tail is cut by tailStep at a time, since each cut copies it.
	tailBytes, tailStep = 1 << 20, 128 << 10
	// largeEntry is the weight from which readers of the disk share an entry.
	largeEntry = 512 << 10
	// Readers are woken at most once in pausePerReader for each of them, up to
	// maxPause, so that a crowd gets several events in each write.
	pausePerReader = 20 * time.Microsecond
	maxPause       = 25 * time.Millisecond
)

// Events is the feed of published events: the log on disk, and its tail in
// memory for as long as anyone reads.
type Events struct {
	log  *eventlog.Log
	self string
	// large holds the large entries that were just read from the disk, by position.
	large recent.Cache[*logEntry]

	mu      sync.Mutex
	readers int
	tail    []*logEntry // only ever appended to, or cut at the front by a copy
	bytes   int
	end     uint64
	// grown is closed when readers should look again.
	grown     chan struct{}
	wakeAfter time.Time
	wakeDue   bool
}

// NewEvents returns the feed of the log of the member with this name. A log has only one.
func NewEvents(log *eventlog.Log, self string) *Events {
	e := &Events{log: log, self: self, grown: make(chan struct{})}
	_, e.end = log.Bounds()
	log.Observe(e.append)
	return e
}

func (e *Events) append(entries []eventlog.Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.end = entries[len(entries)-1].End(); e.readers == 0 {
		return
	}
	// Trimming comes first, so that even a write larger than the tail is shared.
	if e.bytes > tailBytes {
		old := 0
		for ; e.bytes > tailBytes-tailStep; old++ {
			e.bytes -= e.tail[old].weight()
		}
		e.tail = append([]*logEntry(nil), e.tail[old:]...)
	}
	for _, entry := range entries {
		added := &logEntry{Entry: entry}
		e.tail, e.bytes = append(e.tail, added), e.bytes+added.weight()
	}
	if pause := time.Until(e.wakeAfter); pause <= 0 && !e.wakeDue {
		e.wake()
	} else if !e.wakeDue {
		e.wakeDue = true
		time.AfterFunc(pause, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.wake()
		})
	}
}

func (e *Events) wake() {
	close(e.grown)
	e.grown, e.wakeDue = make(chan struct{}), false
	e.wakeAfter = time.Now().Add(min(time.Duration(e.readers)*pausePerReader, maxPause))
}

// from returns the tail from a position on, and what to wait for after reading it.
// If the reader is behind, the tail does not reach back that far.
func (e *Events) from(position uint64) (tail []*logEntry, grown <-chan struct{}, behind bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if position < e.end && (len(e.tail) == 0 || position < e.tail[0].Position) {
		return nil, nil, true
	}
	return e.tail[sort.Search(len(e.tail), func(i int) bool { return e.tail[i].End() > position }):], e.grown, false
}

// share lets readers that catch up together hold one encoding of a large batch, which can be megabytes.
func (e *Events) share(read *logEntry) *logEntry {
	if read.weight() < largeEntry {
		return read
	}
	return e.large.Get(strconv.FormatUint(read.Position, 10), func(*logEntry) bool { return true }, func() *logEntry { return read })
}

func (e *Events) addReaders(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.readers += n; e.readers == 0 {
		e.tail, e.bytes = nil, 0
	}
}

// logEntry is an entry of the log. Its first reader encodes it for all the others.
type logEntry struct {
	eventlog.Entry
	once  sync.Once
	lines [][]byte
}

// weight is about the memory that the entry takes once it is encoded.
func (l *logEntry) weight() int {
	const itemOverhead = 200
	return 2*l.Size() + itemOverhead*int(l.Len())
}

// items returns the JSON of each position, or just one for a batch that cannot be read.
func (l *logEntry) items(self string) [][]byte {
	l.once.Do(func() {
		if l.Batch == nil {
			l.lines = [][]byte{missedItem(l.Entry, self)}
			return
		}
		events, ok := l.Events()
		if !ok {
			l.lines = [][]byte{gapItem(api.GapDamaged, self, l.Batch.Lamport, l.Time, nil)}
			return
		}
		item := api.Item{Type: api.Event, Lamport: l.Batch.Lamport, Origin: l.Batch.Member, Time: l.Time, Topic: l.Batch.Topic}
		id := l.Batch.First
		l.lines = make([][]byte, len(events))
		for i, event := range events {
			item.ID, item.Seq, item.Content = id.String(), id.Seq, api.NewContent(event.Key, event.Payload)
			l.lines[i] = encode(&item)
			id.Seq++
			item.Lamport++
		}
	})
	return l.lines
}

func missedItem(entry eventlog.Entry, self string) []byte {
	reason := api.GapAbsent
	var missed []api.Missed
	for _, skip := range entry.Gap.Skips {
		if !skip.Last.Origin.Notes() {
			reason, missed = api.GapMissed, append(missed, missedUpTo(skip.Last, skip.Member, skip.From))
		}
	}
	return gapItem(reason, self, entry.Gap.Lamport, entry.Time, missed)
}

func lossItem(loss *eventlog.Loss, self string) []byte {
	if loss.Floor == nil {
		return gapItem(api.GapDamaged, self, 0, time.Now(), nil)
	}
	var missed []api.Missed
	for _, s := range loss.Floor.Vector {
		if !s.Origin.Notes() {
			missed = append(missed, missedUpTo(disseminate.EventID{Origin: s.Origin, Seq: s.Seq}, s.Member, 0))
		}
	}
	return gapItem(api.GapExpired, self, loss.Floor.Lamport, time.Now(), missed)
}

func missedUpTo(last disseminate.EventID, member string, firstSeq uint64) api.Missed {
	return api.Missed{Origin: member, FirstSeq: firstSeq, LastSeq: last.Seq, LastID: last.String()}
}

func gapItem(reason api.GapReason, self string, lamport uint64, at time.Time, missed []api.Missed) []byte {
	return encode(&api.Item{Type: api.Gap, Lamport: lamport, Origin: self, Time: at, Reason: reason, Missed: missed})
}

func encode(item *api.Item) []byte {
	line, _ := json.Marshal(item) // an Item has no field that can fail
	return inert.JSON(line)
}
