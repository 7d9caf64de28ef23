package feed

import (
	"sync"
	"time"
	"unsafe"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/kv"
)

// entry is an item in the ring. Its first reader encodes it for all the others,
// and from then on it holds only the encoding.
type entry struct {
	subject subject
	once    sync.Once
	change  change
	encoded []byte
	// size is what it counts against the ring's bound, and 0 once it has left. Guarded by ring.mu.
	size int
}

// change is the part of an api.Item that a change of state uses, in a fraction of the room.
type change interface {
	item() *api.Item
	// size is about the memory that it keeps alive, once its source has let go of all that it points to.
	size() int
}

type valueChange struct {
	kv.Change
	time time.Time
}

func (c *valueChange) item() *api.Item {
	item := &api.Item{Type: api.ValueDeleted, Lamport: c.Lamport, Origin: c.Member, Time: c.time, Content: api.Content{Key: c.Key}}
	if c.Entry != nil {
		value := c.Entry.Value()
		item.Type, item.Data, item.Version, item.Conflicts = api.ValueSet, value.Data, value.Version, value.Conflicts
	}
	return item
}

func (c *valueChange) size() int {
	const versionSize = 256 // with its clock
	return int(unsafe.Sizeof(*c)) + versionSize + c.Entry.Size()
}

type catalogChange struct {
	kind     api.ItemType
	lamport  uint64
	origin   string
	time     time.Time
	member   *api.Member
	instance *api.Instance
}

func (c *catalogChange) item() *api.Item {
	return &api.Item{Type: c.kind, Lamport: c.lamport, Origin: c.origin, Time: c.time, Member: c.member, Instance: c.instance}
}

func newEntry(about subject, c change) *entry {
	e := &entry{subject: about, change: c}
	e.size = e.ownSize() + e.change.size()
	return e
}

// json returns an entry's encoding. The caller must not hold r.mu.
func (r *ring) json(e *entry) []byte {
	e.once.Do(func() {
		e.encoded, e.change = encode(e.change.item()), nil
		r.mu.Lock()
		defer r.mu.Unlock()
		if size := e.ownSize() + cap(e.encoded); e.size > 0 {
			r.bytes, e.size = r.bytes+size-e.size, size
			r.trim()
		}
	})
	return e.encoded
}

// ownSize includes the entry's place in the ring, the spare room there, and the allocator's rounding up.
func (e *entry) ownSize() int {
	return int((unsafe.Sizeof(*e)+15)&^15+2*unsafe.Sizeof(e)) + textSize(e.subject.name)
}

func (c *catalogChange) size() int {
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
		size += (len(text) + len(text)/8 + 15) &^ 15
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
