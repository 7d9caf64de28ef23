package disseminate

import (
	"time"

	"github.com/swimd/swimd/swim"
)

// lane is the work for one child.
type lane struct {
	to      swim.ID
	queue   []load
	bytes   int
	voyages []*voyage
	// silent is set from a bypass until the next ack. The child then gets no duties.
	silent bool
}

// voyage is a shipment that awaits its ack.
type voyage struct {
	seq      uint32
	loads    []load
	size     int
	tries    int
	due      swim.Time
	byStream bool
}

// chase resends what is overdue, goes round a child that stays silent, and in the end gives up on it.
func (e *Events) chase(l *lane) {
	child := e.table.Get(l.to)
	hopeless, silent := child == nil || !child.State.Status.Live(), false
	for _, v := range l.voyages {
		if e.now >= v.due {
			hopeless = hopeless || v.byStream || v.tries == datagramTries
			silent = silent || v.tries >= triesBeforeBypass
		}
	}
	if hopeless || silent && !l.silent {
		e.bypass(l)
	}
	if hopeless {
		l.queue, l.bytes, l.voyages = nil, 0, nil
	}
	for _, v := range l.voyages {
		if e.now >= v.due {
			e.ship(l, v)
		}
	}
}

func (e *Events) bypass(l *lane) {
	l.silent = true
	for _, v := range l.voyages {
		for i := range v.loads {
			e.relieve(l.to, &v.loads[i])
		}
	}
	for i := range l.queue {
		e.relieve(l.to, &l.queue[i])
	}
}

// launch ships the front of the queue: all that suits a stream, or one datagram's worth where streams fail.
func (e *Events) launch(l *lane) {
	room := maxStreamBatch
	if e.host.Route(e.table.Get(l.to).Addr, room).Via == swim.Datagram {
		room = e.maxPayload
	}
	count, size := 1, l.queue[0].batch.size()
	for ; count < len(l.queue) && size+l.queue[count].batch.size() <= room; count++ {
		size += l.queue[count].batch.size()
	}
	e.relay.lastSeq = max(e.relay.lastSeq+1, 1)
	v := &voyage{seq: e.relay.lastSeq, loads: l.queue[:count:count], size: size}
	l.queue, l.bytes, l.voyages = l.queue[count:], l.bytes-size, append(l.voyages, v)
	e.ship(l, v)
}

func (e *Events) ship(l *lane, v *voyage) {
	s := &Shipment{To: l.to, Seq: v.seq, Cargo: make([]Cargo, len(v.loads))}
	for i, ld := range v.loads {
		s.Cargo[i] = Cargo{Batch: ld.batch, Age: e.logTime() - ld.born, Until: ld.until}
	}
	route := e.host.Route(e.table.Get(l.to).Addr, v.size)
	// The first resend is quick. Later ones back off, since a busy child is as likely as a lost datagram.
	v.due = e.now + e.backoff(e.host.Timeout(), v.tries)
	if v.byStream = route.Via == swim.Stream; v.byStream {
		v.due = e.now + min(e.host.Timeout()*streamWait, 5*time.Second)
	}
	v.tries++
	e.host.Carry(route, EventMessage{Shipment: s})
}
