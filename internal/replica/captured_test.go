package replica_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/internal/replica"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/internal/wire"
	"github.com/swimd/swimd/swim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// captured returns the packets of one kind that real agents of the first version received, as they were
// inside their datagrams or streams. Every later version must read them, so the file never changes.
// The notes are the last that led to the state in the pages and the digest.
func captured(what string) (packets []*node.Packet) {
	for line := range bytes.Lines(must(os.ReadFile("../transport/testdata/v1-shared-state.jsonl"))) {
		var message struct {
			What   string
			Packet []byte
		}
		if must(0, json.Unmarshal(line, &message)); message.What == what {
			packets = append(packets, must(wire.Decode(message.Packet)))
		}
	}
	return packets
}

// fields is a letter, by the numbers of its fields.
type fields map[int]cbor.RawMessage

const seqField, askField, pageField = 1, 2, 3

func fieldsOf(letter []byte) (f fields) {
	must(0, cbor.Unmarshal(letter, &f))
	return f
}

// member has today's values and groups. It is its own cluster, whose one peer is played by the test.
type member struct {
	*replica.Replica
	replica.Cluster
	values *kv.Store
	groups *groups.Groups
	mail   chan []byte
	digest atomic.Uint32
}

const peer swim.ID = 1

func (m *member) Mail(_ swim.ID, letter []byte) { m.mail <- letter }
func (m *member) SetStateDigest(digest uint32)  { m.digest.Store(digest) }

func (m *member) AnyPeer(except map[swim.ID]bool) (swim.ID, bool) { return peer, !except[peer] }

func (m *member) Synced() <-chan struct{} {
	synced := make(chan struct{})
	close(synced)
	return synced
}

func newMember(t *testing.T) *member {
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	disk, log := must(store.Open(dir)), must(eventlog.Open(dir, "default"))
	t.Cleanup(func() { synctest.Wait(); log.Close(); disk.Close() })
	must(log.Write(&disseminate.Write{Start: &disseminate.Checkpoint{}}))
	m := &member{Replica: replica.New(disk, "default", log, logger), mail: make(chan []byte, 16)}
	m.values = must(kv.Open(disk, "default", "new", m.Replica))
	m.groups = must(groups.Open(groups.Config{Member: "new", Cluster: "default", Store: disk, Log: log, Replica: m.Replica, Logger: logger}))
	must(0, m.Load(false, m.values, m.groups))
	return m
}

// next returns the next letter that the member sends.
func (m *member) next(t *testing.T) fields {
	t.Helper()
	select {
	case letter := <-m.mail:
		return fieldsOf(letter)
	case <-time.After(time.Second):
		t.Fatal("no letter was sent")
		return nil
	}
}

// syncFromCapture starts the member, which must ask as the first version did, and gives it that version's answers.
func (m *member) syncFromCapture(ctx context.Context, t *testing.T) {
	m.Start(ctx, m)
	for _, part := range []string{"values", "groups"} {
		asked, answer := m.next(t), fieldsOf(captured("page of " + part)[0].Letter)
		if !hasFields(asked[askField], fieldsOf(captured("ask for " + part)[0].Letter)[askField]) {
			t.Errorf("it asks for %s with %x", part, asked[askField])
		}
		answer[seqField] = asked[seqField]
		m.Receive(peer, must(cbor.Marshal(answer)))
	}
	<-m.Ready()
}

// hasFields allows for those that a later version adds.
func hasFields(got, want []byte) bool {
	have := fieldsOf(got)
	for number, value := range fieldsOf(want) {
		if !bytes.Equal(have[number], value) {
			return false
		}
	}
	return true
}

func (m *member) wantState(t *testing.T, values ...string) {
	t.Helper()
	var got []string
	for entry := range m.values.View().List(kv.Under()) {
		for _, v := range entry.Versions() {
			got = append(got, fmt.Sprintf("%s=%s by %s", v.Key, v.ValueBytes(), v.Origin))
		}
	}
	for _, g := range m.groups.List() {
		got = append(got, fmt.Sprint(g.Name, g.Topics, time.Duration(g.AckTimeout), g.MaxAttempts))
	}
	want := slices.Concat(values, []string{"replaced-in-log=second by web-1", "audit[other] 30s 0", "billing[orders.* refunds] 5m0s 7"})
	if !slices.Equal(got, want) {
		t.Errorf("it holds\n%s\nand not\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// follow shows the member the captured shipments of these kinds.
func (m *member) follow(kinds ...string) {
	var position uint64
	for _, kind := range kinds {
		for _, p := range captured(kind) {
			for _, cargo := range p.Shipment.Cargo {
				entries := []eventlog.Entry{{Record: &disseminate.Record{Batch: cargo.Batch}, Position: position}}
				m.values.Follow(entries)
				m.groups.Follow(entries)
				position++
			}
		}
	}
}

func (m *member) wantLag(t *testing.T) {
	t.Helper()
	if synctest.Wait(); must(m.groups.Describe("billing")).Lag != 2 {
		t.Errorf("three of five orders were acknowledged, and the group is %+v", must(m.groups.Describe("billing")))
	}
}

var newValues = []string{"new:own=only in the log by web-1", "new:peers=also only in the log by db-1"}

func TestNotesOfTheFirstVersionAreStillRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember(t)
		m.follow("note", "event")
		m.wantState(t, newValues...)
		m.wantLag(t)
	})
}

func TestPagesOfTheFirstVersionGiveItsStateAndItsDigest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember(t)
		m.syncFromCapture(t.Context(), t)
		m.wantState(t, slices.Concat(newValues, []string{
			"old:bytes=\xff\x00 by db-1", "old:city=Zürich by web-1", "old:empty= by web-1", "old:theme=light by db-1", "old:theme=sepia by web-1",
		})...)
		if got, want := m.digest.Load(), captured("digest")[0].StateDigest; got != want {
			t.Errorf("its digest is %d, and that of the first version %d", got, want)
		}
		m.follow("event")
		m.wantLag(t)
	})
}

func TestAsksAndOffersOfTheFirstVersionAreStillAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember(t)
		m.syncFromCapture(t.Context(), t)
		for ask, answer := range map[string]string{"ask for values": "page of values", "ask for groups": "page of groups", "ask when up to date": "empty page"} {
			m.Receive(peer, captured(ask)[0].Letter)
			got, want := m.next(t), fieldsOf(captured(answer)[0].Letter)
			if !bytes.Equal(got[seqField], want[seqField]) || len(fieldsOf(got[pageField])[1]) == 0 != (answer == "empty page") {
				t.Errorf("the %s is answered with %x, and was with %x", ask, got, want)
			}
		}
		m.Receive(peer, captured("offer")[0].Letter)
		if got := m.next(t); got[askField] == nil {
			t.Errorf("an offer is answered with %x", got)
		}
	})
}
