//go:build linux

package wide

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
)

const subscriberCount = 100

// subscription is an open stream of Server-Sent Events.
type subscription struct {
	io.Closer
	lines *bufio.Reader
}

// subscribe returns once the snapshot has been read.
func (c *caller) subscribe(query string) (subscription, error) {
	stream, err := c.open(http.MethodGet, "/v1/events"+query, "")
	if err != nil {
		return subscription{}, err
	}
	sub := subscription{stream, bufio.NewReaderSize(stream, 64<<10)}
	if err := sub.skipPast("snapshot"); err != nil {
		return subscription{}, errors.Join(err, sub.Close())
	}
	return sub, nil
}

// skipPast reads to the end of the next item of a type.
func (s subscription) skipPast(itemType string) error {
	for found := false; ; {
		piece, err := s.lines.ReadSlice('\n')
		found = found || bytes.HasPrefix(piece, []byte(`data: {"type":"`+itemType+`"`))
		if !errors.Is(err, bufio.ErrBufferFull) && (found || err != nil) {
			return err
		}
	}
}

func (c *caller) snapshot(query string) error {
	sub, err := c.subscribe(query)
	if err != nil {
		return err
	}
	return sub.Close()
}

// allAtOnce runs f for each subscriber.
func allAtOnce(f func(i int) error) error {
	var all sync.WaitGroup
	errs := make([]error, subscriberCount)
	for i := range errs {
		all.Go(func() { errs[i] = f(i) })
	}
	all.Wait()
	return cmp.Or(errs...)
}

func subscribers(s *site) ([]operation, error) {
	c := s.overTCP()
	open := make([]subscription, subscriberCount)
	err := allAtOnce(func(i int) (err error) {
		open[i], err = c.subscribe("") // it ends with the agent
		return err
	})
	return []operation{
		{name: "feed: a change reaches 100 subscribers", run: func() error {
			if err := s.change(); err != nil {
				return err
			}
			return allAtOnce(func(i int) error { return open[i].skipPast("member.updated") })
		}},
		{name: "feed: a snapshot of one service", run: func() error { return c.snapshot("?kind=service&service=" + s.service()) }},
		s.afterChange(operation{name: "feed: a snapshot", run: func() error { return c.snapshot("") }}),
		s.afterChange(operation{name: "feed: a snapshot for 100 subscribers at once", run: func() error {
			return allAtOnce(func(int) error { return c.snapshot("") })
		}}),
	}, err
}
