package keys

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnyLineEndSeparatesKeys(t *testing.T) {
	keys := [][]byte{New(), New()}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		ring, err := Parse("file", "# prod"+end+Encode(keys[0])+" "+end+Encode(keys[1])+end)
		must(t, err)
		if !slices.Equal(Fingerprints(ring.GetKeys()), Fingerprints(keys)) {
			t.Errorf("with %q, the keys differ", end)
		}
		if _, err := Parse("file", Encode(keys[0])+end+end+"!"); err == nil || !strings.HasPrefix(err.Error(), "file:3: ") {
			t.Errorf("with %q: %v", end, err)
		}
	}
}

func newRing(t *testing.T, path string) *Ring {
	must(t, Write(path, New()))
	current, err := Read(path)
	must(t, err)
	return NewRing(path, current, func([][]byte) error { return nil }, slog.New(slog.DiscardHandler))
}

func TestAChangeStartsFromTheFileAndKeepsALinkToIt(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, os.WriteFile(target, nil, 0o600))
	must(t, os.Symlink(target, link))
	ring, edited, added := newRing(t, link), New(), New()
	must(t, Write(target, edited))
	prints, err := ring.answer(t.Context(), request{Action: api.KeyInstall, Key: added})
	must(t, err)
	saved, err := Read(target)
	must(t, err)
	if want := Fingerprints([][]byte{edited, added}); !slices.Equal(prints, want) || !slices.Equal(Fingerprints(saved.GetKeys()), want) {
		t.Errorf("got %v, want %v in use and in the file", prints, want)
	}
}

func TestOneMemberAtATimeChangesTheKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring := newRing(t, filepath.Join(t.TempDir(), "keyring"))
		want := func(req request, refused bool) {
			t.Helper()
			if _, err := ring.answer(t.Context(), req); (err != nil) != refused {
				t.Errorf("%+v: %v", req, err)
			}
		}
		want(request{By: "a"}, false)
		want(request{By: "b"}, true)
		want(request{By: "b", Release: true}, true)
		want(request{}, false) // listing is no change
		want(request{By: "a", Release: true}, false)
		want(request{By: "b"}, false)
		want(request{By: "a"}, true)
		time.Sleep(claimLife) // b has died
		want(request{By: "a"}, false)
	})
}
