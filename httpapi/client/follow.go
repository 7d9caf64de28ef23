package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/url"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// FeedFilter narrows Follow. The zero value asks for members and services, from a snapshot.
type FeedFilter struct {
	// Kinds holds any of "member", "service", "event" and "kv".
	Kinds []string
	// Services narrows the service items to these names.
	Services []string
	// Topics narrows published events to these patterns, in which * stands for any text. Alone, it asks for events only.
	Topics []string
	// Prefixes narrows shared values to the keys that begin with one of these. Alone, it asks for values only.
	Prefixes []string
	// Since is the cursor of the last item already seen, or api.Oldest. Without it published events start from now.
	Since string
}

// Follow passes each item of the feed to handle, in order. After a lost
// connection it resumes where it was; if the agent no longer has that place,
// the next item is a snapshot, which replaces whatever the caller holds, or for
// published events a gap.
//
// It returns the cause of ctx, the first error of handle, or an *api.Problem if
// the filter or the caller is refused. Notify may be nil.
func (c *Client) Follow(ctx context.Context, f FeedFilter, handle func(api.Line) error, notify Notify) error {
	open := func() (io.ReadCloser, error) {
		query := url.Values{"kind": f.Kinds, "service": f.Services, "topic": f.Topics, "prefix": f.Prefixes, "since": {f.Since}}
		body, err := c.openWatched(ctx, request{"GET", "/v1/events", query, nil})
		if err != nil {
			return nil, err
		}
		f.Since = cmp.Or(body.header.Get(api.CursorHeader), f.Since)
		return body, nil
	}
	return keepOpen(ctx, notify, open, func(body io.Reader) error {
		// Server-Sent Events, unlike NDJSON, give the cursor with each keep-alive. So a
		// reader of a rare topic keeps up with the log, and gets no gap for other topics.
		cursor := f.Since
		for field, value := range fields(body) {
			switch string(field) {
			case "id":
				cursor = string(value)
			case "data":
				line := api.Line{Cursor: cursor}
				if err := json.Unmarshal(value, &line.Item); err != nil {
					return fmt.Errorf("cannot read an item of the agent's feed: %w", err)
				}
				if err := handle(line); err != nil {
					return err
				}
				f.Since = cursor
			case "":
				f.Since = cursor
			}
		}
		return nil
	})
}

// fields yields the name and the value of each whole line of Server-Sent Events.
func fields(body io.Reader) iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		lines := bufio.NewReaderSize(body, 16<<10)
		for text, err := lines.ReadBytes('\n'); err == nil; text, err = lines.ReadBytes('\n') {
			if field, value, _ := bytes.Cut(bytes.TrimSpace(text), []byte(": ")); !yield(field, value) {
				return
			}
		}
	}
}

// openWatched opens a stream that has keep-alives.
func (c *Client) openWatched(ctx context.Context, r request) (*success, error) {
	ctx, cancel := context.WithCancel(ctx)
	body, err := c.open(ctx, r)
	if err != nil {
		cancel()
		return nil, err
	}
	return &success{watchedBody{body, cancel}, body.header}, nil
}

// watchedBody gives up on an agent that misses three keep-alives.
type watchedBody struct {
	body   io.ReadCloser
	cancel context.CancelFunc
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(3*api.KeepAlive, b.cancel).Stop()
	return b.body.Read(p)
}

func (b watchedBody) Close() error {
	defer b.cancel()
	return b.body.Close()
}
