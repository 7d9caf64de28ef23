package grouptest

import (
	"fmt"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

// Source publishes rounds of events, one for each key. Each round follows the last causally, whichever agent it goes to.
type Source struct {
	T    testing.TB
	Keys int
	// Prefix begins each key, to keep it apart from those of another source.
	Prefix string
	// Note, unless nil, gives the text that follows an event's number.
	Note func() string

	rounds int
	last   []string
}

// Round publishes the next event of every key.
func (s *Source) Round(agent *client.Client, topic string) {
	s.T.Helper()
	s.rounds++
	batch := make([]api.Content, s.Keys)
	for i := range batch {
		payload := fmt.Append(nil, s.rounds)
		if s.Note != nil {
			payload = fmt.Append(payload, " ", s.Note())
		}
		batch[i] = api.NewContent(s.key(i), payload)
	}
	receipt, err := agent.PublishBatch(s.T.Context(), topic, batch, client.PublishOptions{After: s.last, Retry: agenttest.Patience})
	if err != nil {
		s.T.Fatal(err)
	}
	s.last = []string{receipt.ID}
}

// Published has the number of each key's last event.
func (s *Source) Published() map[string]int {
	last := map[string]int{}
	for i := range s.Keys {
		last[s.key(i)] = s.rounds
	}
	return last
}

func (s *Source) key(i int) string { return fmt.Sprint(s.Prefix, "k", i) }
