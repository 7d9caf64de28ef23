package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	arcBits  = 4
	arcParts = 1 << arcBits
	maxDepth = 64 / arcBits
	// listUpTo is the size of an arc at which listing its members beats splitting it again.
	listUpTo = 12
	// maxSyncDatagrams is how many datagrams one step may send. The next sync brings the rest.
	maxSyncDatagrams = 64
	// streamFrom is the size of a step, in datagrams, from which a stream is better.
	streamFrom = 4

	versionSize = 28
	splitSize   = 16 + 5*arcParts
)

// Arc is the part of the ring whose IDs share their first Depth hex digits with First.
type Arc struct {
	_     struct{} `cbor:",toarray"`
	First swim.ID
	Depth uint8
}

func (a Arc) last() swim.ID { return a.First | ^swim.ID(0)>>(arcBits*uint(a.Depth)) }

func (a Arc) part(i int) Arc {
	return Arc{First: a.First | swim.ID(i)<<(64-arcBits*uint(a.Depth+1)), Depth: a.Depth + 1}
}

// Split gives the fingerprints of the sixteen parts of an arc.
type Split struct {
	Arc    Arc              `cbor:"1,keyasint"`
	Hashes [arcParts]uint32 `cbor:"2,keyasint"`
}

// List gives the version of every member in an arc.
type List struct {
	Arc      Arc            `cbor:"1,keyasint"`
	Versions []swim.Version `cbor:"2,keyasint,omitempty"`
}

// Sync is one step of a sync. Two members narrow down the arcs in which they
// differ, and then send each other just the difference. Neither keeps any
// state, so a lost step costs only time.
type Sync struct {
	// Live is the sender's count of live members.
	Live int `cbor:"1,keyasint,omitempty"`
	// Gone includes the members that are not live.
	Gone bool `cbor:"2,keyasint,omitempty"`
	// Newcomer says that the sender is fetching its first table.
	Newcomer bool    `cbor:"3,keyasint,omitempty"`
	Splits   []Split `cbor:"4,keyasint,omitempty"`
	Lists    []List  `cbor:"5,keyasint,omitempty"`
	// Wants holds the sender's versions of the members that it asks for.
	Wants   []swim.Version `cbor:"6,keyasint,omitempty"`
	Updates []*swim.Update `cbor:"7,keyasint,omitempty"`
}

func (s *Sync) valid() bool {
	return swim.AllValid(s.Updates) && !slices.ContainsFunc(s.Splits, func(s Split) bool { return s.Arc.Depth >= maxDepth })
}

// Syncer makes and answers the steps of syncs.
type Syncer struct {
	table      *swim.Table
	net        Network
	maxPayload int
	// Newcomer is set while this member is fetching its first table.
	Newcomer bool
}

// NewSyncer returns a syncer that puts at most maxPayload bytes in a datagram.
func NewSyncer(table *swim.Table, net Network, maxPayload int) *Syncer {
	return &Syncer{table: table, net: net, maxPayload: maxPayload}
}

// Start opens a sync with the member at the end of a route.
func (s *Syncer) Start(to swim.Route, gone bool) {
	step := Sync{Gone: gone}
	if s.Newcomer {
		step.Updates = []*swim.Update{(*swim.Update)(s.table.Self())} // so that the peer's count includes us
	}
	s.describe(&step, Arc{})
	s.send(to, to, step)
}

// Want asks a peer for the rest of some members' records.
func (s *Syncer) Want(to swim.Route, ids []swim.ID) {
	var step Sync
	for _, id := range ids {
		step.Wants = append(step.Wants, s.version(id))
	}
	s.send(to, to, step)
}

// Answer replies to a step, whose updates have been learned. It returns the
// live members that the peer has no record of.
func (s *Syncer) Answer(now swim.Time, from swim.Sender, step *Sync) (unheardOf []*swim.Member) {
	reply := Sync{Gone: step.Gone}
	for _, split := range step.Splits {
		s.answerSplit(now, &reply, split)
	}
	for _, list := range step.Lists {
		s.answerList(now, &reply, list)
	}
	for _, has := range step.Wants {
		s.offer(now, &reply, s.table.Get(has.ID), has)
	}
	// A newcomer learns from any reply, even an empty one, how many members to expect.
	if len(reply.Splits)+len(reply.Lists)+len(reply.Wants)+len(reply.Updates) == 0 && (!step.Newcomer || len(step.Splits)+len(step.Lists) == 0) {
		return nil
	}
	bulk := from.Route
	if peer := s.table.Get(from.ID); peer != nil && bulk.Via == swim.Datagram && !step.Newcomer {
		bulk = s.net.Route(peer.Addr, s.maxPayload+1)
	}
	s.send(from.Route, bulk, reply)
	for _, u := range reply.Updates {
		if u.Whole() && u.State.Status.Live() && !step.Newcomer {
			unheardOf = append(unheardOf, (*swim.Member)(u))
		}
	}
	return unheardOf
}

func (s *Syncer) members(arc Arc, gone bool) []*swim.Member {
	members := s.table.Between(arc.First, arc.last())
	if gone {
		return members
	}
	return slices.DeleteFunc(slices.Clone(members), func(m *swim.Member) bool { return !m.State.Status.Live() })
}

func (s *Syncer) hash(arc Arc, gone bool) (hash uint32) {
	for _, m := range s.members(arc, gone) {
		hash ^= m.Version().Hash()
	}
	return hash
}

func (s *Syncer) version(id swim.ID) swim.Version {
	if m := s.table.Get(id); m != nil {
		return m.Version()
	}
	return swim.Version{ID: id}
}

// describe adds our side of an arc to a step.
func (s *Syncer) describe(step *Sync, arc Arc) {
	if members := s.members(arc, step.Gone); len(members) <= listUpTo {
		list := List{Arc: arc}
		for _, m := range members {
			list.Versions = append(list.Versions, m.Version())
		}
		step.Lists = append(step.Lists, list)
		return
	}
	split := Split{Arc: arc}
	for i := range split.Hashes {
		split.Hashes[i] = s.hash(arc.part(i), step.Gone)
	}
	step.Splits = append(step.Splits, split)
}

func (s *Syncer) answerSplit(now swim.Time, reply *Sync, split Split) {
	for i, theirs := range split.Hashes {
		switch part := split.Arc.part(i); theirs {
		case s.hash(part, reply.Gone):
		case 0:
			s.answerList(now, reply, List{Arc: part})
		default:
			s.describe(reply, part)
		}
	}
}

func (s *Syncer) answerList(now swim.Time, reply *Sync, list List) {
	for _, theirs := range list.Versions {
		ours := s.table.Get(theirs.ID)
		s.offer(now, reply, ours, theirs)
		// Only a newcomer takes a record of a member that is gone and that it never knew.
		if has := s.version(theirs.ID); theirs.Ahead(has) && (ours != nil || theirs.Status.Live() || s.Newcomer) {
			reply.Wants = append(reply.Wants, has)
		}
	}
	for _, m := range s.members(list.Arc, reply.Gone) {
		if !slices.ContainsFunc(list.Versions, func(v swim.Version) bool { return v.ID == m.ID }) {
			s.offer(now, reply, m, swim.Version{})
		}
	}
}

func (s *Syncer) offer(now swim.Time, reply *Sync, m *swim.Member, has swim.Version) {
	if m != nil && m.Version().Ahead(has) {
		reply.Updates = append(reply.Updates, s.table.Update(now, m, has))
	}
}

// send sends a step by one route, or by the bulk route if it is large.
func (s *Syncer) send(to, bulk swim.Route, step Sync) {
	step.Live, step.Newcomer = s.table.Live(), s.Newcomer
	if to.Via == swim.Datagram {
		pieces := step.cut(s.maxPayload)
		if len(pieces) < streamFrom || bulk.Via == swim.Datagram {
			for _, piece := range pieces[:min(len(pieces), maxSyncDatagrams)] {
				s.net.Spread(to, Message{Sync: piece})
			}
			return
		}
	}
	for _, piece := range step.cut(maxStreamBatch) {
		s.net.Spread(bulk, Message{Sync: piece})
	}
}

// cut divides a step into steps of about room bytes, each of which stands alone.
func (s Sync) cut(room int) []*Sync {
	blank := Sync{Live: s.Live, Gone: s.Gone, Newcomer: s.Newcomer}
	pieces, used := []*Sync{new(blank)}, 0
	withRoom := func(size int) *Sync {
		if used > 0 && used+size > room {
			pieces, used = append(pieces, new(blank)), 0
		}
		used += size
		return pieces[len(pieces)-1]
	}
	for _, want := range s.Wants {
		piece := withRoom(versionSize)
		piece.Wants = append(piece.Wants, want)
	}
	for _, u := range s.Updates {
		piece := withRoom(u.Size())
		piece.Updates = append(piece.Updates, u)
	}
	for _, list := range s.Lists {
		piece := withRoom(versionSize * (1 + len(list.Versions)))
		piece.Lists = append(piece.Lists, list)
	}
	for _, split := range s.Splits {
		piece := withRoom(splitSize)
		piece.Splits = append(piece.Splits, split)
	}
	return pieces
}
