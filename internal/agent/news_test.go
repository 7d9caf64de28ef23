package agent

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/swim"
)

func TestAFlappingMemberIsLoggedOnceAndThenCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		news, log := newMemberNews(), slog.New(slog.NewTextHandler(&lines, nil))
		flap := func() {
			news.logOne(log, &swim.Member{Name: "b", State: swim.State{Status: swim.Failed, Verdict: &swim.Verdict{}}})
			news.logOne(log, &swim.Member{Name: "b"})
		}
		for range 50 {
			flap()
		}
		if problems := news.problems(); strings.Count(lines.String(), "\n") != 3 || len(problems) != 1 || !strings.Contains(problems[0], "50 times") {
			t.Errorf("problems %q, log:\n%s", problems, &lines)
		}
		time.Sleep(flapMemory + time.Second)
		flap()
		if strings.Count(lines.String(), `msg="member failed"`) != 2 || len(news.problems()) > 0 {
			t.Errorf("after a quiet spell:\n%s", &lines)
		}
	})
}
