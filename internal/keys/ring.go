package keys

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
)

// claimLife is how long a member that vanishes half-way through a change keeps others from making one.
const claimLife = time.Minute

// request is one step for one member. With no action it only asks for the fingerprints.
type request struct {
	// By is the member that makes the change, which claims this one's keys until
	// Release. Two changes at once could leave members with no key in common.
	By          string        `cbor:"1,keyasint,omitempty"`
	Release     bool          `cbor:"2,keyasint,omitempty"`
	Action      api.KeyAction `cbor:"3,keyasint,omitempty"`
	Key         []byte        `cbor:"4,keyasint,omitempty"`
	Fingerprint string        `cbor:"5,keyasint,omitempty"`
}

// method answers with the member's fingerprints, that of its sealing key first.
const method gossip.Method[request, []string] = "keys"

// held is the same answer, for a list.
const held gossip.Fact[[]string] = "fingerprints"

// Ring is this member's keys. Every change starts from the key file and goes
// to it before it takes effect, so a restart never undoes one.
type Ring struct {
	path  string
	apply func([][]byte) error
	log   *slog.Logger
	inUse atomic.Pointer[[]string] // apart from mu, so that status never waits for the disk

	mu        sync.Mutex
	claimedBy string
	claimedAt time.Time
}

// NewRing takes the keys that are in use now, and the function that replaces them.
func NewRing(path string, current *memberlist.Keyring, apply func([][]byte) error, log *slog.Logger) *Ring {
	r := &Ring{path: path, apply: apply, log: log}
	r.inUse.Store(new(Fingerprints(current.GetKeys())))
	return r
}

// Fingerprints names the keys in use, the sealing one first.
func (r *Ring) Fingerprints() []string { return *r.inUse.Load() }

// Services answer other members' requests.
func (r *Ring) Services() []gossip.Service {
	return []gossip.Service{method.Serve(r.answer), held.Serve(r.Fingerprints)}
}

// Reload adopts the key file, if it is sound and alongside succeeds.
func (r *Ring) Reload(alongside func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	ring, err := Read(r.path)
	if err != nil {
		return err
	}
	if err := alongside(); err != nil {
		return err
	}
	return r.adopt(ring.GetKeys())
}

func (r *Ring) adopt(keys [][]byte) error {
	prints := Fingerprints(keys)
	if slices.Equal(prints, r.Fingerprints()) {
		return nil
	}
	if err := r.apply(keys); err != nil {
		return err
	}
	r.inUse.Store(&prints)
	r.log.Info("keys changed", "sealing", prints[0], "installed", prints)
	return nil
}

func (r *Ring) answer(_ context.Context, req request) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.claim(req)
	if err == nil && req.Action != "" {
		err = r.change(req)
	}
	return r.Fingerprints(), err
}

// claimedError is the start of the refusal that force does not override.
const claimedError = "a change of keys is under way"

func (r *Ring) claim(req request) error {
	switch {
	case req.By == "":
	case req.By != r.claimedBy && time.Since(r.claimedAt) < claimLife:
		return fmt.Errorf("%s on %s", claimedError, r.claimedBy)
	case req.Release:
		r.claimedAt = time.Time{}
	default:
		r.claimedBy, r.claimedAt = req.By, time.Now()
	}
	return nil
}

func (r *Ring) change(req request) error {
	ring, err := Read(r.path)
	if err != nil {
		return err
	}
	before := Fingerprints(ring.GetKeys())
	switch i := slices.Index(before, req.Fingerprint); {
	case req.Action == api.KeyInstall:
		err = ring.AddKey(req.Key)
	case req.Action == api.KeyUse && i < 0:
		err = fmt.Errorf("its key file lacks %s", req.Fingerprint)
	case req.Action == api.KeyUse:
		err = ring.UseKey(ring.GetKeys()[i])
	case req.Action == api.KeyRemove && i >= 0:
		err = ring.RemoveKey(ring.GetKeys()[i])
	}
	if err == nil && !slices.Equal(before, Fingerprints(ring.GetKeys())) {
		err = Write(r.path, ring.GetKeys()...)
	}
	if err != nil {
		return err
	}
	return r.adopt(ring.GetKeys())
}
