package gossip

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

// bulkSize is how many inputs about published events may wait for the protocol's goroutine.
const bulkSize = 64

// ErrUnsettled is the end of a publish whose write neither finished nor failed. The caller says what is in doubt.
var ErrUnsettled = errors.New("the agent is stopping or its disk is stuck")

// Publish publishes a batch, and waits for the outcome. Done is not the caller's to set.
func (d *Driver) Publish(p disseminate.Publication) (disseminate.Receipt, error) {
	type outcome struct {
		receipt disseminate.Receipt
		err     error
	}
	ended := make(chan outcome, 1)
	p.Done = func(receipt disseminate.Receipt, err error) { ended <- outcome{receipt, err} }
	d.postEvents(func(e *disseminate.Events) { e.Publish(&p) })
	stuck := time.NewTimer(disseminate.Patience + 2*time.Second)
	defer stuck.Stop()
	select {
	case o := <-ended:
		return o.receipt, o.err
	case <-stuck.C:
	case <-d.done:
	}
	return disseminate.Receipt{}, ErrUnsettled
}

// PublishLocal puts an event from outside the cluster in this agent's own log, and sends it to no member.
func (d *Driver) PublishLocal(origin, topic string, payload []byte) error {
	if err := api.CheckTopic(topic); err != nil {
		return err
	}
	if len(payload) > api.MaxPayload {
		return fmt.Errorf("the payload is %d bytes, and the limit is %d", len(payload), api.MaxPayload)
	}
	// Without an origin it would pass for this member's own, and be spread.
	_, err := d.Publish(disseminate.Publication{Foreign: cmp.Or(origin, "unknown"), Topic: topic, Count: 1, Body: eventlog.Pack([]eventlog.Event{{Payload: payload}})})
	return err
}

// EventCounts returns the account of this run's published events.
func (d *Driver) EventCounts() (counts disseminate.EventCounts) {
	d.call(func() { counts = d.node.EventCounts() })
	return counts
}

// postBulk is post for an input that waits while there is any other.
func (d *Driver) postBulk(input func()) {
	select {
	case d.bulk <- input:
	case <-d.done:
	}
}

func (d *Driver) postEvents(input func(*disseminate.Events)) {
	d.postBulk(func() { d.node.DoEvents(d.now(), input) })
}

// receiveEvents slows a stream's sender if we are behind. It drops a datagram
// instead, since probes come through the same socket.
func (d *Driver) receiveEvents(from swim.Route, p *node.Packet) {
	input := func() { d.node.Receive(d.now(), from, p) }
	if from.Via != swim.Datagram {
		d.postBulk(input)
		return
	}
	chans.Offer(d.bulk, input)
}
