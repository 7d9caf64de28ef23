// Package load holds what the suites that publish have in common: numbered
// payloads, minimal clients of swimd and of NATS, a pace, and a count of deliveries.
// It decides no scenario and makes no row.
package load

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/wait"
)

const (
	// Topic is that of the events, and for NATS the name of their subject and stream.
	Topic = "load"
	// PayloadSize is that of every event.
	PayloadSize = 100
	// InFlight is how many events a publisher may have unacknowledged: one batch for swimd, a sliding window for NATS.
	InFlight = 2000
	// numberDigits of a payload hold a number. The clients that count millions of events read only those.
	numberDigits = 16
)

var padding = strings.Repeat("0123456789", PayloadSize/10)[numberDigits:]

// AppendPayload appends the payload that has this number.
func AppendPayload(buf []byte, number int64) []byte {
	const leadingOne = 1e16 // keeps the zeros
	var digits [numberDigits + 1]byte
	return append(append(buf, strconv.AppendInt(digits[:0], leadingOne+number, 10)[1:]...), padding...)
}

// NumberOf returns a payload's number.
func NumberOf(payload []byte) (number int64) {
	for _, digit := range payload[:numberDigits] {
		number = number*10 + int64(digit-'0')
	}
	return number
}

// Pace has an event fall due in each period. A delay that is timed from then cannot be hidden by a stalled publisher.
type Pace struct {
	Start  time.Time
	Period time.Duration
}

// Due returns when an event is to be published. The first has the number 0.
func (p Pace) Due(event int64) time.Time { return p.Start.Add(time.Duration(event) * p.Period) }

// Publish keeps to the pace. Events that fall due during a publish go together in the next, so that the rate holds.
func (p Pace) Publish(ctx context.Context, events int64, publish func(first int64, count int) error) (err error) {
	for sent := int64(0); sent < events && err == nil; {
		err = wait.For(ctx, time.Until(p.Due(sent)))
		count := min(int64(time.Since(p.Start)/p.Period)+1, events, sent+InFlight) - sent
		err, sent = cmp.Or(err, publish(sent, int(count))), sent+count
	}
	return err
}
