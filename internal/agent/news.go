package agent

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/swim"
)

const (
	// newsBacklog bounds the lines waiting for a slow log. Past it they are dropped: the feed is the record.
	newsBacklog = 256
	// flapMemory is how long a member must go without failing to be logged again.
	flapMemory = 10 * time.Minute
	// maxFlaps bounds the failures remembered, and namedFlaps those that status lists.
	maxFlaps, namedFlaps = 1024, 16
)

// memberNews carries members whose status changed from the protocol's goroutine, which may not block, to the log.
type memberNews struct {
	queue chan *swim.Member
	// changed has a token when systemd's status line is out of date.
	changed chan struct{}
	counts  [swim.Removed + 1]atomic.Uint64

	mu       sync.Mutex
	failures map[string]failures
}

// failures are one member's, with no quiet spell of flapMemory between them.
type failures struct {
	count int
	last  time.Time
}

func newMemberNews() *memberNews {
	return &memberNews{queue: make(chan *swim.Member, newsBacklog), changed: make(chan struct{}, 1), failures: map[string]failures{}}
}

// onChange runs on the protocol's goroutine.
func (a *agent) onChange(changes []swim.Change) {
	a.catalog.Apply(changes)
	a.replica.MembersChanged(changes)
	a.groups.MembersChanged(changes)
	if !a.catalog.IsSynced() {
		return // the first sync is not news, and may hold thousands
	}
	for _, change := range changes {
		a.news.note(change)
	}
}

func (n *memberNews) note(change swim.Change) {
	was, is := swim.Removed, change.New.State.Status
	if change.Old != nil {
		was = change.Old.State.Status
	}
	if was == is {
		return
	}
	n.counts[min(is, swim.Removed)].Add(1)
	chans.Signal(n.changed)
	if was.Serving() != is.Serving() {
		chans.Offer(n.queue, change.New)
	}
}

func (n *memberNews) changes() map[api.Status]uint64 {
	return map[api.Status]uint64{
		api.Alive: n.counts[swim.Alive].Load(), api.Suspect: n.counts[swim.Suspect].Load(),
		api.Failed: n.counts[swim.Failed].Load(), api.Left: n.counts[swim.Left].Load(),
	}
}

func (n *memberNews) log(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-n.queue:
			n.logOne(log, m)
		}
	}
}

func (n *memberNews) logOne(log *slog.Logger, m *swim.Member) {
	switch state, failed := m.State, n.countFailures(m); {
	case failed == 2 && state.Status == swim.Failed:
		log.Warn("member keeps failing; its further changes are only counted", "name", m.Name)
	case failed >= 2:
	case state.Status.Serving():
		log.Info("member is up", "name", m.Name, "addr", m.Addr)
	case state.Status == swim.Failed && state.Verdict != nil:
		log.Warn("member failed", "name", m.Name, "cause", state.Verdict.Cause, "accuser", state.Verdict.Accuser)
	default:
		log.Info("member is gone", "name", m.Name, "status", state.Status)
	}
}

// countFailures returns how often a member has failed lately, this change included.
func (n *memberNews) countFailures(m *swim.Member) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.forgetOld()
	seen := n.failures[m.Name]
	if m.State.Status == swim.Failed && (seen.count > 0 || len(n.failures) < maxFlaps) {
		n.failures[m.Name] = failures{seen.count + 1, time.Now()}
	}
	return n.failures[m.Name].count
}

func (n *memberNews) forgetOld() {
	maps.DeleteFunc(n.failures, func(_ string, f failures) bool { return time.Since(f.last) > flapMemory })
}

func (n *memberNews) problems() (sentences []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.forgetOld()
	for _, name := range slices.Sorted(maps.Keys(n.failures)) {
		if count := n.failures[name].count; count > 1 && len(sentences) < namedFlaps {
			sentences = append(sentences, fmt.Sprintf("%s keeps failing, %d times so far: `swimd members %[1]s` has the evidence", name, count))
		}
	}
	return sentences
}
