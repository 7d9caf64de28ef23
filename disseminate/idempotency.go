package disseminate

import (
	"fmt"
	"slices"
)

// RememberedKeys is how many of the latest idempotency keys a member knows, within retention.
const RememberedKeys = 16384

// Key is an idempotency key, as fingerprints of its text and of the events that it came with.
type Key struct {
	_       struct{} `cbor:",toarray"`
	Text    [16]byte
	Content uint32
}

// keys remembers what was published under each key. The zero value is ready to use.
type keys struct {
	uses  map[[16]byte]keyUse
	order [][16]byte // oldest first
}

type keyUse struct {
	content uint32
	at      LogTime
	receipt Receipt
}

func (k *keys) remember(r *Record) {
	if r.Key == nil {
		return
	}
	if k.uses == nil {
		k.uses = map[[16]byte]keyUse{}
	}
	if _, expired := k.uses[r.Key.Text]; expired {
		k.order = slices.DeleteFunc(k.order, func(text [16]byte) bool { return text == r.Key.Text })
	} else if len(k.order) == RememberedKeys {
		k.forgetOldest()
	}
	k.uses[r.Key.Text], k.order = keyUse{r.Key.Content, r.At, receiptOf(r.Batch)}, append(k.order, r.Key.Text)
}

func (k *keys) forgetOldest() {
	delete(k.uses, k.order[0])
	k.order = k.order[1:]
}

// forgetBefore frees the keys that are past retention.
func (k *keys) forgetBefore(at LogTime) {
	for len(k.order) > 0 && k.uses[k.order[0]].at < at {
		k.forgetOldest()
	}
	if len(k.order) == 0 {
		*k = keys{} // a map never shrinks
	}
}

// repeat answers a publication whose key has been used, and reports whether it had.
func (e *Events) repeat(p *Publication) bool {
	e.own.keys.forgetBefore(e.expiredBefore())
	if p.Key == nil {
		return false
	}
	pending := slices.IndexFunc(e.own.unwritten, func(u unwritten) bool { return u.record.Key != nil && u.record.Key.Text == p.Key.Text })
	use, used := e.own.keys.uses[p.Key.Text]
	switch {
	case pending < 0 && (!used || use.at < e.expiredBefore()):
		return false
	case pending >= 0 && *e.own.unwritten[pending].record.Key == *p.Key:
		first := &e.own.unwritten[pending]
		first.requests = append(first.requests, p)
	case pending < 0 && use.content == p.Key.Content:
		use.receipt.Repeat = true
		e.acknowledge(p, use.receipt)
	default:
		e.refuse(p, fmt.Errorf("%w: give each publish a key of its own", ErrKeyReused))
	}
	return true
}
