//go:build e2e

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// Half of the writes go to the few contended keys. The quiet ones stay deleted, or in conflict, through whole faults.
const contendedKeys, quietKeys = 3, 60

func valueKey(i int) string { return fmt.Sprint("key", i) }

func statusOf(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// changeValue reads a key, and replaces or deletes just what it has read. It never repeats a request.
func (s *soak) changeValue(m *member, random *rand.Rand) error {
	key := valueKey(random.IntN(contendedKeys))
	if random.IntN(2) == 0 {
		key = valueKey(contendedKeys + random.IntN(quietKeys))
	}
	var condition client.Condition
	var shown []string
	if err := s.retry(func(ctx context.Context) error {
		winner, err := m.GetValue(ctx, key)
		if condition, shown = (client.Condition{IfMatch: winner.Version, IfAbsent: err != nil}), nil; err != nil && statusOf(err) != http.StatusNotFound {
			return err
		}
		shown, _, err = m.versions(ctx, key)
		return err
	}); err != nil {
		return m.blame(err)
	}
	if err := s.ledger.checkRead(m.index, key, shown); err != nil {
		return m.blame(err)
	}
	if len(shown) > 1 {
		s.count("conflicts read", 1)
	}

	var err error
	w, kind := s.ledger.begin(m.index, key, shown, !condition.IfAbsent && random.IntN(3) == 0), "puts"
	if w.deletes {
		kind, err = "deletes", m.DeleteValue(s.ctx, key, condition)
	} else {
		_, err = m.PutValue(s.ctx, key, []byte(w.value), condition)
	}
	result := inDoubt
	switch status := statusOf(err); {
	case err == nil:
		result = acknowledged
	case status == http.StatusPreconditionFailed || status == http.StatusTooManyRequests:
		result = refused
	case status != 0 && status != http.StatusServiceUnavailable && status != http.StatusGatewayTimeout:
		return m.blame(fmt.Errorf("write %s: %w", key, err))
	}
	s.ledger.end(w, result)
	s.count(fmt.Sprint(kind, " of values ", result), 1)
	return nil
}

// versions returns a key's concurrent values, the winner first, and all that the agent says about them.
func (m *member) versions(ctx context.Context, key string) (values []string, _ []api.Version, _ error) {
	versions, err := m.Versions(ctx, key)
	if statusOf(err) == http.StatusNotFound {
		return nil, nil, nil
	}
	for _, v := range versions {
		values = append(values, string(v.ValueBytes()))
	}
	return values, versions, err
}

// fillValueFeeds is fillFeeds for the 8,192 changes of values.
func (s *soak) fillValueFeeds() {
	const keys, cycles = 64, 130
	m := s.steady()[0]
	var writers sync.WaitGroup
	for i := range keys {
		writers.Go(func() {
			key := fmt.Sprint("ballast", i)
			for cycle := range cycles {
				// The padding weighs as much as the clock of a key with many writers.
				value := fmt.Append(nil, cycle, strings.Repeat("x", 112))
				if err := s.retry(func(ctx context.Context) error {
					if cycle == cycles-1 {
						return m.DeleteValue(ctx, key, client.Condition{})
					}
					_, err := m.PutValue(ctx, key, value, client.Condition{})
					return err
				}); err != nil {
					s.fail(m.blame(err))
					return
				}
			}
		})
	}
	writers.Wait()
	m.Close() // the writers' connections would time out during the run, and so hide a leak
	s.awaitEqualValues()
}

// holdings is the concurrent versions of each key that exists.
type holdings map[string][]api.Version

func (h holdings) checkEqual(other holdings) error {
	for _, keys := range []holdings{h, other} {
		for key := range keys {
			if !reflect.DeepEqual(h[key], other[key]) {
				return fmt.Errorf("the members differ: %s is %+v here, and %+v elsewhere", key, h[key], other[key])
			}
		}
	}
	return nil
}

// awaitEqualValues needs the writers to be at rest.
func (s *soak) awaitEqualValues() {
	s.t.Helper()
	s.must(s.retry(func(ctx context.Context) error {
		var first holdings
		for _, m := range s.members {
			held, err := s.checkValues(ctx, m)
			if first == nil {
				first = held
			}
			if err == nil {
				err = held.checkEqual(first)
			}
			if err != nil {
				return m.blame(err)
			}
		}
		return nil
	}))
}

// checkValues compares what one member holds with the ledger, and with its own feed.
func (s *soak) checkValues(ctx context.Context, m *member) (holdings, error) {
	list, err := m.Values(ctx, "")
	if err != nil {
		return nil, err
	}
	held, shown := holdings{}, map[string][]string{}
	for _, v := range list {
		if shown[v.Key], held[v.Key], err = m.versions(ctx, v.Key); err != nil {
			return nil, err
		}
	}
	if err := s.ledger.checkOutcome(shown); err != nil || !slices.Contains(s.residents(), m) {
		return held, err
	}
	return held, m.valueMirror.check(list)
}

// valueMirror is the values of a subscriber that has nothing but the feed.
type valueMirror struct {
	mu      sync.Mutex
	winners map[string]api.Winner
	// deleted holds the versions that have been deleted since the last snapshot.
	deleted map[string]bool
}

func (m *valueMirror) take(line api.Line) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case line.Type == api.Snapshot:
		m.winners, m.deleted = map[string]api.Winner{}, map[string]bool{}
		for _, v := range line.Values {
			m.winners[v.Key] = v.Winner
		}
	case line.Type == api.ValueDeleted:
		m.deleted[m.winners[line.Key].Version] = true
		delete(m.winners, line.Key)
	case m.deleted[line.Version]:
		return fmt.Errorf("a deleted key came back on the feed: %s, as version %s", line.Key, line.Version)
	default:
		m.winners[line.Key] = api.Winner{Key: line.Key, Data: line.Data, Version: line.Version, Conflicts: line.Conflicts}
	}
	return nil
}

func (m *valueMirror) check(list []api.Value) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	describe := func(w api.Winner) string { return fmt.Sprintf("%s %s %d", w.ValueBytes(), w.Version, w.Conflicts) }
	got, want := view{}, view{}
	for key, w := range m.winners {
		got[key] = describe(w)
	}
	for _, v := range list {
		want[v.Key] = describe(v.Winner)
	}
	return got.check("the feed of values", want)
}
