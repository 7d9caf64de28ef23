package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/keys"
)

// want runs one test, and checks its only finding.
func want(t *testing.T, test func(*report), verdict api.Verdict, text string) {
	t.Helper()
	var r report
	if test(&r); len(r.findings) != 1 || r.findings[0].Verdict != verdict || !strings.Contains(r.findings[0].Detail, text) {
		t.Errorf("got %+v, want %s: %s", r.findings, verdict, text)
	}
}

func TestASlowRoundTripIsNotTakenForClockSkew(t *testing.T) {
	clock := func(skew, margin time.Duration) func(*report) {
		return func(r *report) { judgeClock(r, gossip.Path{Skew: skew, SkewError: margin}) }
	}
	want(t, clock(3*time.Second, 3*time.Second), api.VerdictOK, "within 6")
	want(t, clock(3*time.Second, time.Millisecond), api.VerdictWarn, "3s ahead of")
	want(t, clock(-time.Hour, time.Second), api.VerdictWarn, "1h0m0s behind")
}

func TestAKeyFileThatIsLostChangedOrOpenIsReported(t *testing.T) {
	key := keys.New()
	p := Patient{KeyFile: filepath.Join(t.TempDir(), "keyring"), Self: api.Self{Keys: []string{keys.Fingerprint(key)}}}
	after := func(err error) func(*report) {
		if err != nil {
			t.Fatal(err)
		}
		return p.keyFile
	}
	want(t, p.keyFile, api.VerdictFail, "no such file")
	want(t, after(keys.Write(p.KeyFile, keys.New())), api.VerdictWarn, "other keys")
	want(t, after(keys.Write(p.KeyFile, key)), api.VerdictOK, p.Self.Keys[0])
	want(t, after(os.Chmod(p.KeyFile, 0o644)), api.VerdictWarn, "every user")
}

func TestAFolderThatCannotBeWrittenFails(t *testing.T) {
	want(t, Patient{DataDir: filepath.Join(t.TempDir(), "gone")}.disk, api.VerdictFail, "cannot write")
}
