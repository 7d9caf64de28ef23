package disseminate

import (
	"slices"
	"time"

	"github.com/swimd/swimd/swim"
)

const (
	// maxWaitingPulls bounds the peers that wait for our disk. The others ask again.
	maxWaitingPulls = 64
	// pageDatagrams is the size of a page where no stream can be had.
	pageDatagrams = 8
)

// serving is the pulls that we are answering. The first is being read.
type serving []pullRequest

type pullRequest struct {
	from swim.Sender
	pull *Pull
}

func (e *Events) onPull(from swim.Sender, pull *Pull) {
	if pull.Reunion > 0 {
		e.reunited(pull.Reunion)
	}
	// Our own summary answers most pulls without the disk.
	if len(e.query(from, pull).skips(&e.log.durable)) == 0 {
		e.host.Carry(from.Route, EventMessage{Page: &Page{Seq: pull.Seq}})
		return
	}
	request := pullRequest{from, pull}
	if i := slices.IndexFunc(e.serving, func(r pullRequest) bool { return r.from.ID == from.ID }); i > 0 {
		e.serving[i] = request
	} else if i < 0 && len(e.serving) < maxWaitingPulls {
		if e.serving = append(e.serving, request); len(e.serving) == 1 {
			e.host.ReadLog(e.query(from, pull))
		}
	}
}

// Fetched reports the end of a read. After an error the peer gets no answer, and turns to another.
func (e *Events) Fetched(page *Page, err error) {
	if err == nil {
		size := 0
		for i := range page.Records {
			size += page.Records[i].Size()
		}
		e.host.Carry(e.routeBack(e.serving[0].from, size), EventMessage{Page: page})
	}
	if e.serving = slices.Delete(e.serving, 0, 1); len(e.serving) > 0 {
		e.host.ReadLog(e.query(e.serving[0].from, e.serving[0].pull))
	}
}

func (e *Events) routeBack(to swim.Sender, size int) swim.Route {
	if peer := e.table.Get(to.ID); peer != nil && to.Route.Via == swim.Datagram && size > swim.SmallPayload {
		return e.host.Route(peer.Addr, size)
	}
	return to.Route
}

// Query is a search of the log for what a peer lacks. It shares nothing with
// the protocol, so it can run on any goroutine.
type Query struct {
	seq     uint32
	have    map[Origin]uint64
	now     LogTime
	horizon time.Duration
	room    int
}

func (e *Events) query(from swim.Sender, pull *Pull) *Query {
	q := &Query{seq: pull.Seq, have: make(map[Origin]uint64, len(pull.Have)), now: e.logTime(), horizon: pull.Horizon, room: 2 * maxStreamBatch}
	for _, id := range pull.Have {
		q.have[id.Origin] = id.Seq
	}
	if pull.Small {
		q.room = swim.SmallPayload
	} else if e.routeBack(from, q.room).Via == swim.Datagram {
		q.room = pageDatagrams * e.maxPayload
	}
	return q
}

// Run returns the first page of what the peer lacks. Whatever a checkpoint
// covers that is in no record before it, dropped or damaged, becomes a gap.
func (q *Query) Run(segments []Segment) (*Page, error) {
	page := &Page{Seq: q.seq}
	first := LastPassed(segments, func(c *Checkpoint) bool { return len(q.skips(c)) == 0 })
	for _, s := range segments[first:] {
		start, err := s.Start()
		if err != nil {
			return nil, err
		}
		if start == nil {
			continue
		}
		if !q.add(page, Record{Gap: &Gap{Skips: q.skips(start), Lamport: start.Lamport}}) {
			return page, nil
		}
		for r, err := range s.Records() {
			if err != nil {
				return nil, err
			}
			if !q.add(page, q.lacking(r)) {
				return page, nil
			}
		}
	}
	return page, nil
}

func (q *Query) wants(last EventID, age time.Duration) bool {
	have := q.have[last.Origin]
	return last.Origin != localOrigin && have < last.Seq && (have > 0 || age <= q.horizon)
}

// skips returns what a checkpoint covers and the peer lacks.
func (q *Query) skips(c *Checkpoint) (skips []Skip) {
	for _, s := range c.Vector {
		if skip := (Skip{Last: EventID{Origin: s.Origin, Seq: s.Seq}, Member: s.Member, Age: q.now - s.Born}); q.wants(skip.Last, skip.Age) {
			skips = append(skips, skip)
		}
	}
	return skips
}

// lacking returns a record as the peer should get it, which is empty if it needs none of it.
func (q *Query) lacking(r *Record) Record {
	since := max(q.now-r.At, 0)
	if r.Batch != nil {
		if q.wants(r.Batch.Last(), r.Age+since) {
			return Record{Batch: r.Batch, Age: r.Age + since}
		}
		return Record{}
	}
	gap := &Gap{Lamport: r.Gap.Lamport}
	for _, skip := range r.Gap.Skips {
		if skip.Age += since; q.wants(skip.Last, skip.Age) {
			gap.Skips = append(gap.Skips, skip)
		}
	}
	return Record{Gap: gap}
}

// add puts a record on the page unless it is empty, and reports whether the page can take more.
func (q *Query) add(page *Page, r Record) bool {
	if r.Batch == nil && (r.Gap == nil || len(r.Gap.Skips) == 0) {
		return true
	}
	if q.room -= r.Size(); q.room < 0 && len(page.Records) > 0 {
		page.More = true
		return false
	}
	page.Records = append(page.Records, r)
	if r.Batch != nil {
		q.have[r.Batch.First.Origin] = r.Batch.Last().Seq
		return true
	}
	for _, skip := range r.Gap.Skips {
		q.have[skip.Last.Origin] = skip.Last.Seq
	}
	return true
}
