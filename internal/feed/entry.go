package feed

import (
	"sync"
	"time"
	"unsafe"

	"github.com/swimd/swimd/httpapi/api"
)

// entry is an item in the ring. Its first reader encodes it for all the others,
// and from then on it holds only the encoding.
type entry struct {
	subjects []subject
	once     sync.Once
	change   *change
	encoded  []byte
	// size is what it counts against keptBytes, and 0 once it has left the ring. Guarded by Feed.mu.
	size int
}

// change is the part of an api.Item that a change of state uses, in a third of the room.
type change struct {
	kind     api.ItemType
	lamport  uint64
	origin   string
	time     time.Time
	member   *api.Member
	instance *api.Instance
}

func (c *change) item() *api.Item {
	return &api.Item{Type: c.kind, Lamport: c.lamport, Origin: c.origin, Time: c.time, Member: c.member, Instance: c.instance}
}

func newEntry(item *api.Item) *entry {
	e := &entry{subjects: subjectsOf(item), change: &change{item.Type, item.Lamport, item.Origin, item.Time, item.Member, item.Instance}}
	e.size = e.ownSize() + e.change.size()
	return e
}

// json returns an entry's encoding. The caller must not hold f.mu.
func (f *Feed) json(e *entry) []byte {
	e.once.Do(func() {
		e.encoded, e.change = encode(e.change.item()), nil
		f.mu.Lock()
		defer f.mu.Unlock()
		if size := e.ownSize() + cap(e.encoded); e.size > 0 {
			f.bytes, e.size = f.bytes+size-e.size, size
			f.trim()
		}
	})
	return e.encoded
}

// ownSize includes the entry's place in the ring, and the spare room there.
func (e *entry) ownSize() int {
	return int(unsafe.Sizeof(*e)+2*unsafe.Sizeof(e)) + len(e.subjects)*int(unsafe.Sizeof(subject{}))
}

// size is about the memory that a change keeps alive, once the catalog has let go of all that it points to.
func (c *change) size() int {
	size := int(unsafe.Sizeof(*c))
	if m := c.member; m != nil {
		size += int(unsafe.Sizeof(*m)) + textSize(m.Name, m.DrainReason) + pairsSize(m.Tags)
	}
	if in := c.instance; in != nil {
		size += int(unsafe.Sizeof(*in)) + textSize(in.ID, in.Service) + pairsSize(in.Meta)
		size += cap(in.Tags)*int(unsafe.Sizeof("")) + textSize(in.Tags...)
	}
	return size
}

// textSize allows for the allocator's rounding up.
func textSize(texts ...string) (size int) {
	for _, text := range texts {
		size += (len(text) + len(text)/8 + 7) &^ 7
	}
	return size
}

func pairsSize(pairs map[string]string) int {
	// Go's smallest map has room for eight pairs, and one that has just grown is over half empty.
	const smallestMap, perPair = 336, 80
	if len(pairs) == 0 {
		return 0 // the catalog shares one
	}
	size := max(smallestMap, len(pairs)*perPair)
	for key, value := range pairs {
		size += textSize(key, value)
	}
	return size
}
