package groups

import (
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/idset"
)

// FuzzRecords gives a member with a consumer any bytes, as a note and as a page, and any text as a receipt.
func FuzzRecords(f *testing.F) {
	ids := setOf(idset.Span{Origin: 7, First: 2, Last: 9})
	f.Add(encode(&record{Name: "g", Epoch: 1}), "0000000000000007-2.0.a")
	f.Add(encode(&record{
		Name: "g", Acked: ids, Overdue: setOf(idset.Span{Origin: 8, First: 1, Last: 3}),
		Definition: definition{setting[[]string]{2, 1, []string{"t", "u*"}}, setting[time.Duration]{1, 1, time.Second}, setting[int]{1, 1, 1}},
		Progress:   []progress{{Topics: []string{"t"}, Done: ids}},
		Failures:   []failure{{ID: idset.ID{Origin: 7, Seq: 1}, Count: 3}},
		Reports:    []report{{Run: run{Member: "b", Nonce: 1}, Seq: 1, Seats: []uint16{0}, Benched: []uint16{1}, Holding: []uint32{5}, Ticket: 1, Joining: true}},
	}), "0000000000000000-1.0.0")
	f.Fuzz(func(t *testing.T, data []byte, receipt string) {
		fuzztest.BoundAllocation(t, 4<<20+2000*len(data))
		onOneMember(t, func(t *testing.T, p *process) {
			p.members.add(run{Member: "b", Nonce: 1}, false)
			p.publish("t", "k", "k", "l")
			c := p.consume(2, "t")
			items := c.take(witnessWait + 100*time.Millisecond)
			_ = (*playedReplica)(p).Commit(noteTopic, data, false)
			_ = p.Merge([][]byte{data})
			_ = c.settle(false, append(items, api.Item{Receipt: receipt})...)
			_ = c.settle(false, items...)
			_ = c.settle(true, c.take(time.Second)...)
			p.List()
			p.Changes()
			if err := p.Merge(pagesOf(p.Groups)); err != nil {
				t.Errorf("it cannot read its own pages: %v", err)
			}
		})
	})
}
