package shared

import (
	"testing"

	"github.com/swimd/swimd/internal/bench/load"
)

func TestLedgerCountsRepeatsAndOvertakingAndWaitsForEveryEvent(t *testing.T) {
	l := newLedger(2, 6)
	reached := l.expectAll()
	for _, event := range []int64{1, 2, 0, 0, 4, 3, 5} { // 2 overtakes 0, but 1 has another key
		select {
		case <-reached:
			t.Fatalf("the goal was reached before event %d", event)
		default:
		}
		if err := l.handle(load.AppendPayload(nil, event)); err != nil {
			t.Fatal(err)
		}
	}
	select {
	case <-reached:
	default:
		t.Error("every event was handled, and the goal is not reached")
	}
	if repeats, early := l.faults(); repeats != 1 || early != 1 {
		t.Errorf("got %d repeats and %d early, want one of each", repeats, early)
	}
	if l.handle(nil) == nil || l.handle(load.AppendPayload(nil, 6)) == nil {
		t.Error("an event that was never published was taken")
	}
}
