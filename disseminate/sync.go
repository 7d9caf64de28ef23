package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	// listUpTo is the size of an arc at which listing its members beats splitting it again.
	listUpTo = 12
	// maxSyncDatagrams is how many datagrams one step may send. The next sync brings the rest.
	maxSyncDatagrams = 64
	// streamFrom is the size of a step, in datagrams, from which a stream is better.
	streamFrom = 4
)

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
	if awaited := step.Newcomer && step.compares(); reply.empty() && !awaited {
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
		case s.hash(part, reply.Gone): // we agree
		case 0: // the peer has nobody there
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
		welcome := ours != nil || theirs.Status.Live() || s.Newcomer
		if has := s.version(theirs.ID); welcome && theirs.Ahead(has) {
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
