//go:build e2e

package e2e

import (
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/testbed"
)

func TestAFailedMemberShowsItsCauseAndWitnesses(t *testing.T) {
	for cause, test := range map[string]struct {
		fault func(*lan, *testbed.Agent)
		dial  string
	}{
		"crashed":     {func(_ *lan, a *testbed.Agent) { a.Process.Kill() }, "refused"},
		"unreachable": {func(l *lan, a *testbed.Agent) { l.apply(testbed.Cut(a.Host)) }, "unanswered"},
		"stalled":     {func(l *lan, a *testbed.Agent) { l.must(a.Process.Signal(syscall.SIGSTOP)) }, "accepted"},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			l := newLAN(t, 3)
			l.form()
			l.awaitProbes()
			victim := l.agents[2]
			test.fault(l, victim)
			l.awaitAll(victim, func(m api.MemberReport) bool { return m.Status == api.Failed })

			for _, a := range l.agents[:2] {
				m, err := a.Member(t.Context(), victim.Name)
				l.must(err)
				verdict := m.History[len(m.History)-1]
				evidence := verdict.Evidence
				if evidence == nil || evidence.Cause != cause || len(evidence.Witnesses) < 2 || evidence.Witnesses[0].Name != verdict.Origin {
					t.Fatalf("%s shows %+v with %+v; want %s, by an accuser and witnesses", a.Name, verdict, evidence, cause)
				}
				for _, witness := range evidence.Witnesses {
					if witness.Dial != test.dial || witness.Pings == 0 {
						t.Errorf("%s shows the witness %+v; want pings, and a dial that was %s", a.Name, witness, test.dial)
					}
				}
			}
		})
	}
}
