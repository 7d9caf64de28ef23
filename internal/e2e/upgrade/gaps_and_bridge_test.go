//go:build e2e && linux

package upgrade

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

// The agent that wrote this folder was away for longer than retention, and so
// missed two events. It bridged a Serf pool, which sent a user event and rotated
// its key, and whose only seed then left. The agent's run ended with SIGTERM.
const (
	gapsAndBridge = "testdata/v1-gaps-and-bridge"
	firstPoolKey  = "AQEBAQEBAQEBAQEBAQEBAQ=="
	rotatedKey    = "AgICAgICAgICAgICAgICAg=="
	bridgeConfig  = `[[bridge]]
name = "legacy"
kind = "serf"
join = ["10.77.0.3"]
key_file = "pool.key"

[[bridge.service]]
name_tag = "role"
port = 8080
`
)

// redateHandover makes the saved roster as if written now, since an old one is not taken over.
func redateHandover(path string) {
	db, key := must(bbolt.Open(path, 0o600, nil)), []byte("legacy")
	defer db.Close()
	must(0, db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte("bridge handover"))
		var fields map[int]cbor.RawMessage
		must(cbor.UnmarshalFirst(bucket.Get(key), &fields))
		fields[1] = must(cbor.Marshal(time.Now().Unix()))
		data := must(cbor.Marshal(fields))
		return bucket.Put(key, binary.BigEndian.AppendUint32(data, crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)))
	}))
}

// startBridging starts web-1 from the folder, alone, with this key in the bridge's key_file.
func startBridging(t *testing.T, poolKey string) (*testbed.Agent, *testbed.Network) {
	dir, network := t.TempDir(), must(testbed.New(4))
	t.Cleanup(network.Close)
	must(0, os.CopyFS(dir, os.DirFS(gapsAndBridge)))
	for _, segment := range must(filepath.Glob(filepath.Join(dir, "events-default/*.log"))) {
		redate(segment)
	}
	redateHandover(filepath.Join(dir, "state.db"))
	config := filepath.Join(dir, "bridge.toml")
	must(0, cmp.Or(os.WriteFile(config, []byte(bridgeConfig), 0o600), os.WriteFile(filepath.Join(dir, "pool.key"), []byte(poolKey), 0o600)))
	web := must(network.Hosts[0].StartAgent(t.Context(), testbed.AgentSpec{
		Command: []string{agenttest.Binary(t)}, Name: "web-1", Dir: dir, Flags: []string{"--config", config},
	}))
	equal(t, "damaged files", append(must(filepath.Glob(dir+"/*damaged*")), must(filepath.Glob(dir+"/*/*damaged*"))...), nil)
	return web, network
}

func TestAFolderOfTheFirstVersionKeepsItsGapsAndBridgedEvents(t *testing.T) {
	web, _ := startBridging(t, firstPoolKey)
	must(web.Publish(t.Context(), "end", nil, client.PublishOptions{}))
	read := func(since string) (seen []string) {
		for _, e := range readToEnd(t, web, since) {
			seen = append(seen, fmt.Sprintf("%s %s%s %s %d %v %q", e.Type, e.Reason, e.ID, e.Origin, e.Lamport, e.Missed, e.Topic+" "+string(e.Bytes())))
		}
		return seen
	}
	want := []string{
		`gap absent web-1 0 [] " "`,
		`gap missed web-1 6 [{db-1 1 2 4fb5e354aa33f049-2}] " "`,
		`event 936766597fc8769f-1 db-1 8 [] "orders kept"`,
		`event 0000000000000000-4 legacy 9 [] "deploy v2"`,
	}
	equal(t, "the log", read(api.Oldest), want)
	equal(t, "after the first gap's cursor", read("ofbe137f8bd0dcd4d-1"), want[1:])
}

func TestAFolderOfTheFirstVersionKeepsItsBridgesRosterContactsAndKeys(t *testing.T) {
	web, network := startBridging(t, firstPoolKey)
	const listedName = "old-1-b350f210"
	var old api.MemberReport
	agenttest.Eventually(t, func() (err error) {
		old, err = web.Member(t.Context(), listedName) // no Serf agent runs yet
		return err
	})
	equal(t, "its name in the pool", old.NameInPool, "Old_1 é")
	equal(t, "its address", old.Addr.String(), "10.77.0.4:7946")
	equal(t, "its tags", old.Tags, map[string]string{"city": "Zürich", "role": "web"})
	equal(t, "its instances", len(must(web.Instances(t.Context(), "web", client.InstanceFilter{All: true}))), 1)
	equal(t, "the seed", must(web.Member(t.Context(), "seed")).Status, api.Left)

	// Only the saved contact leads there, and only the saved key opens it.
	contact := network.Hosts[3]
	must(contact.Start(exec.Command("serf", "agent", "-node", "successor", "-bind", contact.Addr.String(), "-encrypt", rotatedKey)))
	agenttest.Eventually(t, func() error {
		_, err := web.Member(t.Context(), "successor")
		return err
	})
}

func TestAFolderOfTheFirstVersionTellsThatABridgesKeyFileHasChanged(t *testing.T) {
	web, _ := startBridging(t, testbed.Key)
	equal(t, "the pool's rotated keys", must(filepath.Glob(filepath.Join(web.Dir, "bridge-*.keyring"))), nil)
}
