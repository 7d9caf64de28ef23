package keys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

const (
	// settle lets what was sealed with a key arrive before that key is removed.
	settle = 500 * time.Millisecond
	// progressPause spaces out the reports of a step in a large cluster.
	progressPause = time.Second
	// tidyPatience bounds the clearing up after a change, which an interruption does not skip.
	tidyPatience = 5 * time.Second
	namedInError = 10
)

// CheckChange reports a change that could never be made.
func CheckChange(change api.KeyChange) error {
	switch change.Action {
	case api.KeyRotate:
		return nil
	case api.KeyInstall:
		_, err := Decode(change.Key)
		return err
	case api.KeyUse, api.KeyRemove:
		return CheckFingerprint(change.Fingerprint)
	}
	return errors.New("the action must be rotate, install, use or remove")
}

// change is one run of Change.
//
// Each step keeps one invariant: every member holds every key that any member
// seals with. So a change may stop anywhere, and another may start from there.
type change struct {
	*Cluster
	force  bool
	report func(api.KeyProgress)

	known   map[string]bool // all that were ever asked
	present []*api.Member   // those of them that take part
	latest  survey
}

// Change changes the keys of every member, and reports its progress from one goroutine at a time.
func (c *Cluster) Change(ctx context.Context, want api.KeyChange, report func(api.KeyProgress)) error {
	// An interrupted change may still be tidying up.
	c.changing.Lock()
	defer c.changing.Unlock()
	// A key that is merely installed shuts nobody out.
	ch := &change{Cluster: c, force: want.Force || want.Action == api.KeyInstall, report: report, known: map[string]bool{}}
	defer ch.tidy(ctx, request{Release: true})
	if _, err := ch.enlist(ctx); err != nil {
		return fmt.Errorf("no key was changed, because %w", err)
	}
	ch.force = want.Force
	switch want.Action {
	case api.KeyInstall:
		key, err := Decode(want.Key)
		if err != nil {
			return err
		}
		return ch.step(ctx, request{Action: api.KeyInstall, Key: key, Fingerprint: Fingerprint(key)})
	case api.KeyUse:
		return ch.use(ctx, want.Fingerprint)
	case api.KeyRemove:
		return ch.remove(ctx, want.Fingerprint)
	}
	return ch.rotate(ctx)
}

// rotate needs no record of an interrupted rotation: that one's key is just one more to remove.
func (ch *change) rotate(ctx context.Context) error {
	key := New()
	fresh := Fingerprint(key)
	if err := ch.installOnAll(ctx, key); err != nil {
		ch.tidy(ctx, request{Action: api.KeyRemove, Fingerprint: fresh})
		return err
	}
	if err := ch.use(ctx, fresh); err != nil {
		return err
	}
	for _, old := range ch.latest.usage() {
		if old.Fingerprint != fresh {
			if err := ch.remove(ctx, old.Fingerprint); err != nil {
				return err
			}
		}
	}
	return nil
}

// installOnAll also reaches the members that join while it runs.
func (ch *change) installOnAll(ctx context.Context, key []byte) (err error) {
	for more := true; more && err == nil; {
		if err = ch.step(ctx, request{Action: api.KeyInstall, Key: key, Fingerprint: Fingerprint(key)}); err == nil {
			more, err = ch.enlist(ctx)
		}
	}
	return err
}

func (ch *change) use(ctx context.Context, fingerprint string) error {
	if lacking := ch.who(func(prints []string) bool { return !slices.Contains(prints, fingerprint) }); len(lacking) > 0 {
		return fmt.Errorf("the key %s is not installed on %s: run `swimd keys install` first", fingerprint, some(lacking))
	}
	return ch.step(ctx, request{Action: api.KeyUse, Fingerprint: fingerprint})
}

func (ch *change) remove(ctx context.Context, fingerprint string) error {
	if len(ch.who(func(prints []string) bool { return slices.Contains(prints, fingerprint) })) == 0 {
		return fmt.Errorf("no member holds the key %s: `swimd keys list` shows those that are installed", fingerprint)
	}
	time.Sleep(settle)
	if _, err := ch.enlist(ctx); err != nil {
		return fmt.Errorf("the key %s was not removed, because %w", fingerprint, err)
	}
	if sealing := ch.who(func(prints []string) bool { return prints[0] == fingerprint }); len(sealing) > 0 {
		return fmt.Errorf("the key %s is still the sealing key of %s: run `swimd keys use` with another first", fingerprint, some(sealing))
	}
	return ch.step(ctx, request{Action: api.KeyRemove, Fingerprint: fingerprint})
}

// enlist adds the members that are new, claims the keys of all, and reports whether there were any new ones.
func (ch *change) enlist(ctx context.Context) (grew bool, _ error) {
	members, err := ch.Members()
	if err != nil {
		return false, err
	}
	for _, m := range members {
		if !ch.known[m.Name] {
			ch.known[m.Name], ch.present, grew = true, append(ch.present, m), true
		}
	}
	if !grew {
		return false, nil
	}
	return true, ch.askAll(ctx, request{}, func(int) {})
}

func (ch *change) step(ctx context.Context, req request) error {
	progress, reported := api.KeyProgress{Step: req.Action, Fingerprint: req.Fingerprint, Total: len(ch.present)}, time.Now()
	err := ch.askAll(ctx, req, func(done int) {
		if progress.Done = done; done < progress.Total && time.Since(reported) > progressPause {
			ch.report(progress)
			reported = time.Now()
		}
	})
	ch.report(progress)
	if err != nil {
		return fmt.Errorf("stopped at `%s %s` with the cluster still whole, because %w", req.Action, req.Fingerprint, err)
	}
	return nil
}

// askAll fails if any member is absent, unless the change is forced to go on without them.
func (ch *change) askAll(ctx context.Context, req request, answered func(int)) error {
	req.By = ch.Self
	ch.latest = ch.ask(ctx, ch.present, req, answered)
	ch.present = slices.DeleteFunc(ch.present, func(m *api.Member) bool { return ctx.Err() == nil && ch.latest.holds[m.Name] == nil })
	if ctx.Err() != nil {
		return errors.New("it was interrupted: run it again")
	}
	var absent []string
	for _, a := range ch.latest.absent {
		switch {
		case strings.HasPrefix(a.Reason, claimedError):
			return fmt.Errorf("%s: try again when that has ended", a.Reason)
		case a.Member == ch.Self:
			return errors.New(a.Reason)
		case ch.force:
			ch.report(api.KeyProgress{Skipped: &a})
		default:
			absent = append(absent, fmt.Sprintf("%s (%s)", a.Member, a.Reason))
		}
	}
	if len(absent) > 0 {
		return fmt.Errorf("it would shut out %s: run it again when each is back or forgotten (`swimd forget`), or add --force", some(absent))
	}
	return nil
}

// tidy makes a request whose failure does no harm: a claim lapses, and a spare key goes with the next rotation.
func (ch *change) tidy(ctx context.Context, req request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	req.By = ch.Self
	ch.ask(ctx, ch.present, req, func(int) {})
}

// who lists the members whose fingerprints match.
func (ch *change) who(match func([]string) bool) (names []string) {
	for _, m := range ch.present {
		if match(ch.latest.holds[m.Name]) {
			names = append(names, m.Name)
		}
	}
	return names
}

func some(names []string) string {
	if len(names) > namedInError {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namedInError], ", "), len(names)-namedInError)
	}
	return strings.Join(names, ", ")
}
