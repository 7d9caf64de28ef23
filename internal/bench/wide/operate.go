//go:build linux

package wide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/swim"
)

func keyCommands(s *site) ([]operation, error) {
	sealedByAll := fmt.Sprintf(`"sealing": %d`, len(s.members)+1)
	list := func() error { return s.runCommand(sealedByAll, "keys", "list", "--json") }
	return []operation{
		{name: "`swimd keys list --json`", run: list},
		{name: "`swimd keys rotate`, which installs, uses and removes", slow: true, run: func() error {
			if err := s.runCommand(fmt.Sprintf(`"done":%d`, len(s.members)+1), "keys", "rotate", "--json"); err != nil {
				return err
			}
			self, err := s.agent.Self(s.ctx)
			s.crowd.keys.Lock()
			defer s.crowd.keys.Unlock()
			if theirs := keys.Fingerprints(s.crowd.keys.list); err == nil && (len(theirs) != 1 || !slices.Equal(self.Keys, theirs) || slices.Equal(theirs, s.agent.self.Keys)) {
				return fmt.Errorf("the agent had %v and has %v, and the others have %v", s.agent.self.Keys, self.Keys, theirs)
			}
			return err
		}},
	}, nil
}

func upkeep(s *site) ([]operation, error) {
	const tested = "pass both ways"
	var lost string
	return []operation{
		{name: "`swimd doctor`", run: func() error { return s.runCommand(tested, "doctor") }},
		{name: "`swimd doctor MEMBER`", run: func() error { return s.runCommand(tested, "doctor", s.member().Name) }},
		{
			name:    "`swimd forget` of a failed member",
			prepare: func() (err error) { lost, err = s.addFailedMember(); return err },
			run:     func() error { return s.runCommand("Forgot "+lost, "forget", lost) },
		},
	}, nil
}

// addFailedMember leaves the live members as they are.
func (s *site) addFailedMember() (name string, _ error) {
	m := *s.member()
	m.Name = fmt.Sprint("lost-", s.Uint64())
	m.ID = swim.IDOf(m.Name)
	// A failure is no news of a member that the agent never knew.
	if err := cmp.Or(s.crowd.tell(s.ctx, s.agent, (*swim.Update)(&m)), s.setState([]*swim.Member{&m}, s.failedState(0))); err != nil {
		return "", err
	}
	return m.Name, s.await(func() error {
		shown, err := s.agent.Member(s.ctx, m.Name)
		if err == nil && shown.Status != api.Failed {
			return fmt.Errorf("%s is %s", m.Name, shown.Status)
		}
		return err
	})
}

// failedState tells of a crash. The agent would test any other verdict with pings, which the crowd answers.
func (s *site) failedState(incarnation uint64) swim.State {
	return swim.State{Incarnation: incarnation, Status: swim.Failed, Verdict: &swim.Verdict{Accuser: s.members[0].Name, Cause: swim.Crashed}}
}
