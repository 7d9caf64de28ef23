//go:build e2e && linux

package limits

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
)

// smallDisk returns a folder that holds 1 MiB.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Fatal("mount a small disk: ", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

func TestAFirstStartOnAFullDiskSaysSoAndLeavesNoDamage(t *testing.T) {
	const page = 4 << 10
	for free := range 6 { // too few for the format, the token and the state file
		a := agenttest.New(t, "a")
		a.DataDir = smallDisk(t)
		a.KeyFile = filepath.Join(a.DataDir, "keyring")
		ballast := filepath.Join(a.DataDir, "ballast")
		if err := os.WriteFile(ballast, make([]byte, mib-free*page), 0o600); err != nil {
			t.Fatal(err)
		}
		if status := a.Launch().Wait(); status != 1 || !strings.Contains(a.Output(), "no space left") {
			t.Errorf("with %d pages free: status %d: %s", free, status, a.Output())
		}
		if err := os.Remove(ballast); err != nil {
			t.Fatal(err)
		}
		if problems := a.Start().Self().Problems; len(problems) > 0 {
			t.Errorf("after a start with %d pages free: %q", free, problems)
		}
	}
}

func TestAFullDiskRefusesValuesAndAcksAndDropsNeither(t *testing.T) {
	peer, a := agenttest.New(t, "peer").Start(), agenttest.New(t, "subject")
	a.DataDir = smallDisk(t)
	p, ctx := watch(t, a.Joining(peer).Start(), peer, 48*mib), t.Context()
	p.must(put(ctx, a, "kept", "before"))
	p.must(p.define(ctx, "g", "t"))
	p.backlog(2, 8, func(int) string { return "k" })
	next := p.consumer("g", 8)
	first := next()

	ballast := filepath.Join(a.DataDir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, mib), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("fill the disk: ", err)
	}
	// The log has room of its own to use up first.
	accepted := 0
	for ; put(ctx, a, fmt.Sprint("filler", accepted), "") == nil; accepted++ {
		if accepted == 20_000 {
			t.Fatal("writes are still acknowledged")
		}
	}
	for what, err := range map[string]error{
		"a put": put(ctx, a, "kept", "refused"), "a delete": a.Client.DeleteValue(ctx, "kept", client.Condition{}),
		"an ack": a.Client.Ack(ctx, "g", first.Receipt), "the ack again": a.Client.Ack(ctx, "g", first.Receipt), "a new group": p.define(ctx, "other", "t"),
	} {
		wantRefusal(t, what, err, http.StatusServiceUnavailable, "no space left")
	}
	p.must(put(ctx, peer, "missed", "meanwhile"))
	holds := func(on *agenttest.Agent, key, want string) error {
		value, err := on.Client.GetValue(ctx, key)
		if err == nil && string(value.Bytes) != want {
			return fmt.Errorf("%s has %s as %q, not %q", on.Name, key, value.Bytes, want)
		}
		return err
	}
	p.must(holds(a, "kept", "before"))
	if g, err := a.Client.Group(ctx, "g"); err != nil || g.Lag != 2 || g.InFlight != 0 {
		t.Errorf("while the ack is not on the disk, the group is %+v: %v", g, err)
	}

	p.must(os.Remove(ballast))
	if second := next(); grouptest.Number(second) != 2 {
		t.Errorf("the agent has dropped the ack, and delivers %+v", second)
	} else {
		p.must(a.Client.Ack(ctx, "g", second.Receipt))
	}
	p.must(put(ctx, a, "after", ""))
	for _, on := range []*agenttest.Agent{a, peer} {
		awaitValues(t, on, api.ValueCounts{Keys: accepted + 3, Bytes: (accepted + 3) * leastCharge})
		p.must(errors.Join(holds(on, "kept", "before"), holds(on, "missed", "meanwhile")))
		grouptest.Await(t, on.Client, "g", 1, 0)
	}
	p.stillWorks()
}
