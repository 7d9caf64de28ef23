package httpapi

import (
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// loneReplica is that of a member with no peers. It writes straight to a real log.
type loneReplica struct {
	log   *eventlog.Log
	ready chan struct{}

	mu   sync.Mutex
	last map[disseminate.Origin]uint64
	// refusal, if set, is the end of every write.
	refusal error
}

func (l *loneReplica) refuse(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal = err
}

func (l *loneReplica) Ready() <-chan struct{} { return l.ready }
func (l *loneReplica) Behind() bool           { return false }

func (l *loneReplica) Commit(topic string, note []byte, _ bool) error {
	return l.write(^disseminate.Origin(0), topic, 1, note)
}

func (l *loneReplica) write(origin disseminate.Origin, topic string, count int, body []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return l.refusal
	}
	batch := &disseminate.Batch{First: disseminate.EventID{Origin: origin, Seq: l.last[origin] + 1}, Count: uint32(count), Topic: topic, Body: body}
	l.last[origin] = batch.Last().Seq
	_, err := l.log.Write(&disseminate.Write{Records: []*disseminate.Record{{Batch: batch}}})
	return err
}

// withGroups runs a test on a server whose groups work, and whose topic t has one event for each of some keys.
func withGroups(t *testing.T, keys int, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		disk, err := store.Open(t.TempDir())
		must(t, err)
		defer disk.Close()
		log, err := eventlog.Open(t.TempDir(), "default")
		must(t, err)
		defer log.Close()
		_, err = log.Write(&disseminate.Write{Start: &disseminate.Checkpoint{}})
		must(t, err)
		lone := &loneReplica{log: log, ready: make(chan struct{}), last: map[disseminate.Origin]uint64{}}
		close(lone.ready)
		all, err := groups.Open(groups.Config{Member: "self", Store: disk, Log: log, Replica: lone, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		all.MembersChanged([]swim.Change{{New: &swim.Member{Name: "self", State: swim.State{Status: swim.Alive}}}})
		log.Observe(func(entries []eventlog.Entry) { all.Follow(entries) })
		for key := range keys {
			must(t, lone.write(1, "t", 1, eventlog.Pack([]eventlog.Event{{Key: strconv.Itoa(key), Payload: []byte(strings.Repeat("x", 4096))}})))
		}
		r := newRig(t, catalogtest.New())
		r.cfg.Groups, r.replica = all, lone
		test(t, r)
		all.Stop()
	})
}

func (r *rig) consume() lines {
	return r.open("GET /v1/groups/g/events?topic=t", withToken, "Accept: application/x-ndjson")
}

func (l lines) item() api.Item {
	l.t.Helper()
	for {
		if line := l.next(); line != "" {
			return decode[api.Item](l.t, line)
		}
	}
}

func (r *rig) ack(item api.Item) {
	r.t.Helper()
	r.expect(`POST /v1/groups/g/ack {"receipts":["`+item.Receipt+`"]}`, 204)
}

func TestAConsumerThatReadsOnlyAsFastAsItWorksKeepsItsStream(t *testing.T) {
	withGroups(t, 20, func(t *testing.T, r *rig) {
		stream := r.consume()
		for range 20 {
			item := stream.item()
			if time.Sleep(api.DefaultAckTimeout * 2 / 3); item.Attempt != 1 {
				t.Fatalf("attempt %d at event %d", item.Attempt, item.Seq)
			}
			r.ack(item)
		}
		r.expect("GET /v1/groups/g", 200, `"lag":0`, `"self":1`)
	})
}

func TestAConsumerThatNeitherReadsNorAnswersIsDropped(t *testing.T) {
	withGroups(t, 20, func(_ *testing.T, r *rig) {
		r.consume()
		time.Sleep(api.DefaultAckTimeout + writeTimeout + time.Second)
		r.expect("GET /v1/groups/g", 200, `"lag":20`, `"consumers":{}`)
	})
}

func TestAGroupTakesItsOwnDescriptionAsSettings(t *testing.T) {
	withGroups(t, 1, func(_ *testing.T, r *rig) {
		for _, settings := range []string{`{"ack_timeout":"5s"}`, `{"topics":["t"]}`} {
			described := r.expect("PUT /v1/groups/g "+settings, 200).body
			r.expect("PUT /v1/groups/g "+described, 200, described)
			r.expect("PUT /v1/groups/copy "+strings.Replace(described, "5s", "7s", 1), 200, `"name":"copy"`, `"ack_timeout":"7s"`)
		}
		r.expect(`PUT /v1/groups/g {"topics":[]}`, 400, "needs a topic")
		r.expect(`PUT /v1/groups/g {"max_atempts":3}`, 400, "max_atempts")
		r.expect(`PUT /v1/groups/g {"ack_timeout":2000}`, 400, `"ack_timeout"`, "a unit", `"30s"`)
	})
}

func TestEachRouteSaysWhatTheLogKeptItFromDoing(t *testing.T) {
	withGroups(t, 1, func(_ *testing.T, r *rig) {
		r.expect(`PUT /v1/groups/idle {"topics":["t"]}`, 200)
		ack := `POST /v1/groups/g/ack {"receipts":["` + r.consume().item().Receipt + `"]}`
		r.replica.refuse(disseminate.ErrDisk)
		r.expect(ack, 503, "the receipts are not on disk yet, and their keys wait, because the disk refused the write")
		r.expect(`PUT /v1/groups/idle {"max_attempts":2}`, 503, "the group was not changed, because the disk refused the write")
		r.replica.refuse(gossip.ErrUnsettled)
		r.expect("DELETE /v1/groups/idle", 504, "its disk is stuck, so the group may or may not have been changed")
		r.expect("POST /v1/events/t", 429, "nothing was published, because the agent cannot keep up")
		r.replica.refuse(nil)
		r.expect(ack, 204)
	})
}
