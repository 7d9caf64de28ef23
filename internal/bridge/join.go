package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

// The pause between attempts to join doubles from the first to the second.
const (
	minJoinPause = 250 * time.Millisecond
	maxJoinPause = 15 * time.Second
)

// stayJoined joins the pool, and again whenever no member is in sight.
func (b *bridge) stayJoined(ctx context.Context, restarted bool) {
	for pause := minJoinPause; ; restarted = false {
		err := b.join(ctx, restarted)
		if ctx.Err() != nil {
			return
		}
		b.noteJoin(err)
		var retry <-chan time.Time
		if err == nil {
			pause = minJoinPause
		} else {
			retry, pause = time.After(pause), min(2*pause, maxJoinPause)
		}
		select {
		case <-retry:
		case <-b.rejoin:
		case <-ctx.Done():
			return
		}
	}
}

// join tries the seeds and the remembered members until one leads to the pool.
// Just after a restart the members go first: a dead seed takes long to say so.
func (b *bridge) join(ctx context.Context, restarted bool) error {
	b.mu.Lock()
	remembered := b.contacts
	b.mu.Unlock()
	if restarted && b.joinAny(ctx, remembered) == nil {
		return nil
	}
	seeds, unresolved := b.locator.Resolve(ctx)
	err := b.joinAny(ctx, slices.Concat(seeds, remembered))
	if err == nil || !b.alone() { // the pool may have come to us
		return nil
	}
	return cmp.Or(append(unresolved, err)...)
}

func (b *bridge) joinAny(ctx context.Context, addrs []netip.AddrPort) error {
	var first error
	for _, addr := range addrs {
		if ctx.Err() != nil {
			break
		}
		if err := b.node.join(addr); err != nil {
			first = cmp.Or(first, oneLine(err))
		} else if !b.alone() {
			return nil
		}
	}
	return cmp.Or(first, errors.New("no seed leads to a member"))
}

// alone reports whether the pool seems to hold only bridges.
func (b *bridge) alone() bool {
	return !slices.ContainsFunc(b.node.list().Members(), func(n *memberlist.Node) bool { return !isBridge(n.Name) })
}

// oneLine unwraps memberlist's list of errors, which prints as several lines.
func oneLine(err error) error {
	return fmt.Errorf("%.300s", strings.Join(strings.Fields(cmp.Or(errors.Unwrap(err), err).Error()), " "))
}

// noteJoin logs only a change, since attempts go on for ever.
func (b *bridge) noteJoin(err error) {
	b.mu.Lock()
	wasFailing := b.joinErr != nil
	b.joinErr = err
	b.mu.Unlock()
	if err == nil {
		b.log.Info("bridge is in its pool", "as", b.node.list().LocalNode().Name)
	} else if !wasFailing {
		b.log.Warn("bridge cannot reach its pool, and keeps trying", "err", err)
	}
}
