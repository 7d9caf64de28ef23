package groups

import (
	"container/list"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/idset"
)

// delivery is one attempt at an event.
type delivery struct {
	receipt  receipt
	event    *event
	key      *key
	consumer *Consumer
	attempt  int
	timeout  time.Duration
	// since starts its timeout: when it was made, or later when the one before it
	// was settled. So a consumer that works through a long window never times out.
	since     time.Time
	blameless bool
	// in is the list that it is in, or nil once it has ended.
	in    *list.List
	place *list.Element
}

func (d *delivery) enlist(l *list.List) { d.in, d.place = l, l.PushBack(d) }

func (d *delivery) unlist() {
	d.in.Remove(d.place)
	d.in, d.place = nil, nil
}

func oldest(l *list.List) *delivery { return deliveryAt(l.Front()) }

func deliveryAt(place *list.Element) *delivery {
	if place == nil {
		return nil
	}
	return place.Value.(*delivery)
}

// end takes a delivery from its consumer, and starts the next one's timeout no earlier than a given time.
func (d *delivery) end(since time.Time) {
	if next := deliveryAt(d.place.Next()); next != nil && d.in == &d.consumer.out && since.After(next.since) {
		next.since = since
	}
	d.unlist()
	d.consumer.leaveIfIdle()
}

// item reads only what never changes, so it needs no lock.
func (d *delivery) item(self string) api.Item {
	e, item := d.event, api.Item{Receipt: d.receipt.String(), Attempt: d.attempt, AckTimeout: api.Duration(d.timeout)}
	if e.gap != nil {
		item.Type, item.Origin, item.Time, item.Reason, item.Missed = api.Gap, self, time.Now(), e.gap.reason, e.gap.missed
		return item
	}
	item.Type, item.Lamport, item.Origin, item.Time = api.Event, e.lamport, e.source.member, e.source.time
	item.ID, _, _ = strings.Cut(item.Receipt, ".")
	item.Topic, item.Seq, item.Content = e.source.topic, e.id.Seq, api.NewContent(e.Key, e.Payload)
	return item
}

// dispatch gives each consumer the keys that are in line for it, as far as its window allows.
func (p *participant) dispatch(now time.Time) {
	for _, c := range p.consumers {
		for len(c.ready) > 0 && c.hasRoom() {
			k := c.ready[0]
			switch c.ready[0], c.ready = nil, c.ready[1:]; {
			case p.done(k.queue[0]):
				p.offer(k)
			case len(p.busy) > 0 && p.busy[hashKey(k.name)]:
				p.parked[k] = true
			default:
				p.deliver(c, k, now)
			}
		}
	}
}

func (p *participant) deliver(c *Consumer, k *key, now time.Time) {
	e := k.queue[0]
	if e.gap != nil && k.last == nil {
		p.counts.Gaps++
	}
	p.serial++
	delete(p.lapsed.events, e.id)
	k.state, k.failures, p.tried[e.id] = out, max(k.failures, p.failures[e.id]), k
	k.last = &delivery{receipt: receipt{e.id, c.seat, p.serial}, event: e, key: k, consumer: c, attempt: k.failures + 1, timeout: p.ackTimeout(), since: now}
	k.last.enlist(&c.out)
	c.unsent = append(c.unsent, k.last)
	chans.Signal(c.wake)
}

// receipt names one delivery of an event.
type receipt struct {
	id     idset.ID
	seat   uint16
	serial uint64
}

func (r receipt) String() string {
	text := append(make([]byte, 0, 64), r.id.String()...)
	text = strconv.AppendUint(append(text, '.'), uint64(r.seat), 36)
	return string(strconv.AppendUint(append(text, '.'), r.serial, 36))
}

func parseReceipt(text string) (receipt, bool) {
	idText, rest, _ := strings.Cut(text, ".")
	seatText, serialText, _ := strings.Cut(rest, ".")
	id, ok := disseminate.ParseEventID(idText)
	seat, seatErr := strconv.ParseUint(seatText, 36, 15)
	serial, serialErr := strconv.ParseUint(serialText, 36, 64)
	return receipt{id, uint16(seat), serial}, ok && seatErr == nil && serialErr == nil
}
