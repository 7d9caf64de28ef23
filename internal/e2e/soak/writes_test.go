//go:build e2e

package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/swimd/swimd/httpapi/api"
)

const (
	// service is the one whose instances come and go.
	service = "web"
	// countTag only ever rises.
	countTag = "count"
)

// state is what has been written to one member.
type state struct {
	writes int
	tags   map[string]string
	ports  map[string]int // by instance id
}

func newState() state { return state{tags: map[string]string{}, ports: map[string]int{}} }

// write changes a tag or an instance, and repeats that until it is acknowledged.
// It reads all back first, or it might cover up the loss of an earlier write.
func (s *soak) write(m *member, random *rand.Rand) error {
	if err := s.readBack(m); err != nil {
		return m.blame(err)
	}
	w := &m.written
	w.writes++
	id := fmt.Sprint(service, random.IntN(3))
	var request func(context.Context) error
	switch {
	case random.IntN(3) == 0:
		defer s.count("tag changes acknowledged", 1)
		w.tags[countTag] = strconv.Itoa(w.writes)
		request = func(ctx context.Context) error {
			_, err := m.PatchTags(ctx, map[string]*string{countTag: new(w.tags[countTag])})
			return err
		}
	case w.ports[id] != 0 && random.IntN(2) == 0:
		defer s.count("deregistrations acknowledged", 1)
		delete(w.ports, id)
		request = func(ctx context.Context) error {
			err := m.Deregister(ctx, id)
			if statusOf(err) == http.StatusNotFound {
				return nil // an earlier try went through
			}
			return err
		}
	default:
		defer s.count("registrations acknowledged", 1)
		w.ports[id] = 1024 + w.writes%60000
		request = func(ctx context.Context) error {
			_, err := m.Register(ctx, id, api.Registration{Name: service, Port: w.ports[id]})
			return err
		}
	}
	return m.blame(s.retry(request))
}

// readBack waits for the agent to answer, but not for it to answer rightly.
func (s *soak) readBack(m *member) error {
	held := newState()
	err := s.retry(func(ctx context.Context) error {
		self, err := m.Self(ctx)
		if err != nil {
			return err
		}
		instances, err := m.LocalInstances(ctx)
		held.tags = self.Tags
		for _, in := range instances {
			held.ports[in.ID] = in.Port
		}
		return err
	})
	if err == nil && (!maps.Equal(held.tags, m.written.tags) || !maps.Equal(held.ports, m.written.ports)) {
		return fmt.Errorf("a write is lost: it holds %v and %v, but acknowledged %v and %v", held.tags, held.ports, m.written.tags, m.written.ports)
	}
	return err
}
