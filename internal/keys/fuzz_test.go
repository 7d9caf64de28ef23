package keys

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzKeyRequests starts from any key file, and answers two requests of another member.
// The keys in use are always those that the next start would read, and only `use` changes the one that seals.
func FuzzKeyRequests(f *testing.F) {
	old, fresh := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 16)
	encode := func(action api.KeyAction, key []byte) []byte {
		data, err := cbor.Marshal(request{By: "a", Action: action, Key: key, Fingerprint: Fingerprint(key)})
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	f.Add([]byte(Encode(old)), encode(api.KeyInstall, fresh), encode(api.KeyUse, fresh))
	f.Add([]byte("\uFEFF# prod\r\n"+Encode(old)+" \r\n"+Encode(fresh)), encode(api.KeyRemove, old), encode(api.KeyRemove, fresh))
	path := filepath.Join(f.TempDir(), "keyring")
	f.Fuzz(func(t *testing.T, file, first, second []byte) {
		fuzztest.BoundAllocation(t, 4<<20+1000*(len(file)+len(first)+len(second)))
		must(t, os.WriteFile(path, file, 0o600))
		current, err := Read(path)
		if err != nil {
			return
		}
		applied := Fingerprints(current.GetKeys())
		ring := NewRing(path, current, func(keys [][]byte) error { applied = Fingerprints(keys); return nil }, slog.New(slog.DiscardHandler))
		for _, data := range [][]byte{first, second} {
			var req request
			if cbor.Unmarshal(data, &req) != nil {
				continue
			}
			sealing := applied[0]
			answered, _ := ring.answer(t.Context(), req)
			saved, err := Read(path)
			must(t, err)
			if want := Fingerprints(saved.GetKeys()); !slices.Equal(applied, want) || !slices.Equal(answered, want) {
				t.Fatalf("after %+v the file has %v, the transport %v and the answer %v", req, want, applied, answered)
			}
			if applied[0] != sealing && (req.Action != api.KeyUse || applied[0] != req.Fingerprint) {
				t.Fatalf("%+v made %s the sealing key", req, applied[0])
			}
		}
	})
}
