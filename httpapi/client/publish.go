package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/swimd/swimd/internal/wait"

	"github.com/swimd/swimd/httpapi/api"
)

// PublishOptions qualifies a publish. The zero value waits for this agent's disk alone, and tries once.
type PublishOptions struct {
	// Key is the key of the events that name none.
	Key string
	// Acks is how many members, this one included, must have the events on disk.
	Acks int
	// After holds the ids of events, read from other agents, that these must follow everywhere.
	After []string
	// IdempotencyKey makes a repeat on the same agent publish nothing, and return the first receipt.
	IdempotencyKey string
	// Retry is how long to keep trying while the agent is busy or out of reach.
	// The events are published once: an IdempotencyKey is made up if there is none.
	Retry time.Duration
}

// Publish publishes one event, and returns once it is on disk.
func (c *Client) Publish(ctx context.Context, topic string, payload []byte, opts PublishOptions) (api.Receipt, error) {
	return c.publish(ctx, topic, "", payload, opts)
}

// PublishBatch publishes several events in order, all or none. The receipt is the last one's.
func (c *Client) PublishBatch(ctx context.Context, topic string, events []api.Content, opts PublishOptions) (api.Receipt, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	for _, event := range events {
		if !utf8.ValidString(event.Key) || event.Payload != nil && !utf8.ValidString(*event.Payload) { // JSON would change it without a word
			return api.Receipt{}, fmt.Errorf("the event with the key %q has text that is not UTF-8: use api.NewContent for any bytes", event.Key)
		}
		if err := encoder.Encode(event); err != nil {
			return api.Receipt{}, err
		}
	}
	return c.publish(ctx, topic, "json", body.Bytes(), opts)
}

func (c *Client) publish(ctx context.Context, topic, batch string, data []byte, opts PublishOptions) (api.Receipt, error) {
	if err := api.CheckTopic(topic); err != nil {
		return api.Receipt{}, err
	}
	query := url.Values{"key": {opts.Key}, "after": opts.After, "batch": {batch}}
	if opts.Acks != 0 {
		query.Set("acks", strconv.Itoa(opts.Acks))
	}
	if opts.Retry > 0 && opts.IdempotencyKey == "" {
		opts.IdempotencyKey = rand.Text()
	}
	header := http.Header{}
	if opts.IdempotencyKey != "" {
		header.Set("Idempotency-Key", opts.IdempotencyKey)
	}
	r := request{"POST", "/v1/events/" + segment(topic), query, rawBody{data, header}}
	giveUp := time.Now().Add(opts.Retry)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		receipt, err := call[api.Receipt](ctx, c, r)
		problem, answered := errors.AsType[*api.Problem](err)
		if err == nil || answered && problem.Status != http.StatusTooManyRequests || time.Until(giveUp) < pause {
			return receipt, err
		}
		if cause := wait.For(ctx, pause); cause != nil {
			return receipt, errors.Join(cause, err)
		}
	}
}
