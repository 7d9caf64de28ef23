package gossip

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

const (
	// lamportReserve is how far ahead of the clock a running agent saves it, so
	// that stamps do not go back after a crash.
	lamportReserve = 1000
	// savePause spaces out saves while membership keeps changing.
	savePause = time.Second
)

// ErrDamaged is returned by Listen when Config.Saved cannot be read.
var ErrDamaged = errors.New("the saved membership is damaged")

type saved struct {
	Memory node.Memory `cbor:"1,keyasint"`
	// At is the wall clock, in Unix milliseconds. It only decides whether the table is fresh.
	At int64 `cbor:"2,keyasint"`
}

func load(data []byte, timing swim.Timing) (node.Memory, error) {
	var s saved
	if data == nil {
		return s.Memory, nil
	}
	if err := cbor.Unmarshal(data, &s); err != nil {
		return node.Memory{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if !s.Memory.Valid() {
		return node.Memory{}, ErrDamaged
	}
	return s.Memory.After(time.Since(time.UnixMilli(s.At)), timing), nil
}

// saver writes the node's memory in the background, one save at a time.
type saver struct {
	// These belong to the protocol's goroutine.
	outdated bool
	busy     bool
	lamport  uint64 // as last saved

	mu      sync.Mutex // held while saving
	stopped bool
}

// stop waits for a save under way, and prevents later ones.
func (s *saver) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
}

func (d *Driver) saveIfDue() {
	s := &d.saver
	if s.busy || !s.outdated && d.node.Lamport()+lamportReserve/2 < s.lamport {
		return
	}
	memory := d.node.Memory(d.now())
	memory.Lamport += lamportReserve
	s.outdated, s.busy, s.lamport = false, true, memory.Lamport
	go func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.stopped {
			d.save(memory)
			time.AfterFunc(savePause, func() { d.post(func() { s.busy = false }) })
		}
	}()
}

func (d *Driver) save(memory node.Memory) {
	data, err := cbor.Marshal(saved{Memory: memory, At: time.Now().UnixMilli()})
	if err == nil {
		err = d.config.Save(data)
	}
	if err != nil {
		d.config.Log.Warn("could not save the known members, so the next start may depend on the seeds", "err", err)
	}
}
