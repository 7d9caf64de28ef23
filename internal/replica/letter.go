package replica

import (
	"context"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

const (
	// waitingLetters bounds each queue of letters. The senders of the others ask again.
	waitingLetters = 64
	// staleAfter is how long a request may wait. Under a crowd, later answers would all go to peers that have given up.
	staleAfter = 4 * time.Second
)

// letter is a request for a page, the answer to one, or an offer.
type letter struct {
	Seq  uint32 `cbor:"1,keyasint"`
	Ask  *ask   `cbor:"2,keyasint,omitempty"`
	Page *page  `cbor:"3,keyasint,omitempty"`
	// Offer is the digest of a sender that has all that the receiver had, and more.
	Offer uint32 `cbor:"4,keyasint,omitempty"`

	from    swim.ID
	arrived time.Time
}

type ask struct {
	Topic   string `cbor:"1,keyasint"`
	Summary []byte `cbor:"2,keyasint,omitempty"`
	Cursor  []byte `cbor:"3,keyasint,omitempty"`
	Room    int    `cbor:"4,keyasint"`
}

type page struct {
	Body []byte `cbor:"1,keyasint,omitempty"`
	Next []byte `cbor:"2,keyasint,omitempty"`
	// Standing is the sender's.
	Standing standing `cbor:"3,keyasint,omitempty"`
}

// standing says how far a member's state can be relied on. Lower is better.
type standing uint8

const (
	upToDate   standing = iota
	catchingUp          // it waits for a sync itself
	newcomer            // it waits for its first ever
)

func (r *Replica) standing() standing {
	switch {
	case !r.Behind():
		return upToDate
	case r.saver.everSynced():
		return catchingUp
	}
	return newcomer
}

// Receive takes a letter from a peer's replica. It never blocks.
func (r *Replica) Receive(peer swim.ID, data []byte) {
	l := letter{from: peer, arrived: time.Now()}
	switch err := cbor.Unmarshal(data, &l); {
	case err != nil:
	case l.Ask != nil:
		chans.Offer(r.syncer.asks, l)
	case l.Page != nil:
		chans.Offer(r.fetcher.pages, l)
	case l.Offer != 0:
		chans.Offer(r.syncer.digests, peerDigest{peer, l.Offer, true})
	}
}

func (r *Replica) mail(peer swim.ID, l letter) {
	data, _ := cbor.Marshal(l) // the types are fixed, and all of them can be encoded
	r.cluster.Mail(peer, data)
}

func (r *Replica) answerPeers(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case l := <-r.syncer.asks:
			if time.Since(l.arrived) > staleAfter {
				continue
			}
			if p, err := r.answer(l.Ask); err == nil {
				r.mail(l.from, letter{Seq: l.Seq, Page: p})
			}
		}
	}
}

// answer gives an empty page for a part that only a later release has.
func (r *Replica) answer(a *ask) (p *page, err error) {
	p = &page{Standing: r.standing()}
	if i := slices.IndexFunc(r.parts, func(part Part) bool { return part.Topic() == a.Topic }); i >= 0 {
		p.Body, p.Next, err = r.parts[i].Page(a.Summary, a.Cursor, min(max(a.Room, minRoom), maxRoom))
	}
	return p, err
}
