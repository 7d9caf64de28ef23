package membership

import (
	"testing"
	"time"
)

// convergedBoard has three members that know each other, and a clock to set.
func convergedBoard() (*Board, *time.Duration) {
	now := new(time.Duration)
	b := NewBoard(3, func() time.Duration { return *now })
	for i := range 9 {
		b.Saw(i/3, i%3, Alive)
	}
	return b, now
}

func wantTook(t *testing.T, b *Board, want time.Duration, wantRight bool) {
	t.Helper()
	if took, right := b.Took(); took != want || right != wantRight {
		t.Errorf("Took() = %v, %v; want %v, %v", took, right, want, wantRight)
	}
}

func TestDetectionEndsWithTheLastSurvivorsReport(t *testing.T) {
	b, now := convergedBoard()
	*now = 10
	b.SetUp(2, false)
	*now = 12
	b.Saw(0, 2, Gone)
	b.Saw(2, 0, Gone) // a host that is cut off has good reason
	wantTook(t, b, 2, false)
	*now = 15
	b.Saw(1, 2, Gone)
	*now = 99
	b.Saw(1, 0, Alive)
	wantTook(t, b, 5, true)
	if got := b.FalseReports(); got != 0 {
		t.Errorf("%d false reports, want none", got)
	}
}

func TestAChangeHasSpreadOnceAllShowTheNewTag(t *testing.T) {
	b, now := convergedBoard()
	old, changed := b.Tag(0), b.Retag(0)
	b.Saw(1, 0, b.Judge(0, true, changed))
	b.Saw(2, 0, b.Judge(0, true, old))
	wantTook(t, b, 0, false)
	*now = 7
	b.Saw(2, 0, b.Judge(0, true, changed))
	wantTook(t, b, 7, true)
}

func TestReportsOnRunningMembersAreFalseUnlessExcused(t *testing.T) {
	b, _ := convergedBoard()
	b.Excuse(func(_, subject int) bool { return subject == 2 })
	b.Saw(0, 2, Gone)
	b.Saw(2, 1, Gone)
	b.Saw(2, 1, Gone)
	b.Saw(0, 1, Gone)
	if got := b.FalseReports(); got != 2 {
		t.Errorf("%d false reports, want 2", got)
	}
}
