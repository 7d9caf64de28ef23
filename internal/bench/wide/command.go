//go:build linux

package wide

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
)

// commandLine takes placeholders in both its arguments. The output must hold want.
func (s *site) commandLine(line, want string) operation {
	return operation{name: "`swimd " + line + "`", run: func() error {
		fill := s.placeholders()
		return s.runCommand(fill.Replace(want), strings.Fields(fill.Replace(line))...)
	}}
}

func commands(s *site) ([]operation, error) {
	op := s.commandLine
	return []operation{
		op("version", "swimd"),
		op("status", "subject"),
		op("members", "MEMBER"),
		op("members --json", "MEMBER"),
		op("members MEMBER", "MEMBER"),
		op("members --tag zone=ZONE", "NAME"),
		op("services", "SERVICE"),
		op("services SERVICE", "healthy"),
		op("services "+everywhere, "MEMBER"),
		op("services "+everywhere+" --json", "MEMBER"),
		op("register app --port PORT --tag RING", "app"),
		op("tags build=PORT", "PORT"),
		op("drain PORT", ""),
		op("drain --undo", ""),
		op("publish orders.RING PORT", ""),
		op("run --service job --port PORT --protocol udp -- /bin/true", ""),
		{name: "`swimd events --json`, to its snapshot", run: func() error { return s.firstLine(`"snapshot"`, "events", "--json") }},
		{name: "`swimd watch --list`, to its first run", run: func() error { return s.firstLine(`"members"`, "watch", "--list", "--", "/bin/cat") }},
	}, nil
}

func watches(s *site) ([]operation, error) {
	cmd := s.clientCommand("watch", "--list", "--debounce", "10ms", "--", "/bin/cat")
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() { s.kill(cmd) })
	lists := bufio.NewReaderSize(output, 64<<10)
	return []operation{{
		name: "`swimd watch --list`, a run after a change",
		run: func() error {
			value, err := s.changeTag()
			for list := []byte(nil); err == nil && holds(list, `"deploy":"`+value) != nil; {
				list, err = lists.ReadBytes('\n')
			}
			return err
		},
		callerCPU: func() (time.Duration, error) { return measure.CPUTime(cmd.Process.Pid) },
	}}, errorOf(lists.ReadBytes('\n'))
}

func (s *site) kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have failed already
	_ = cmd.Wait()
	s.count(cmd)
}

// placeholders draws a value for each word in capitals that an operation's name may hold.
func (p *population) placeholders() *strings.Replacer {
	return strings.NewReplacer("MEMBER", p.member().Name, "SERVICE", p.service(), "ZONE", pick(p, zones),
		"RING", pick(p, rings), "PORT", fmt.Sprint(1024+p.IntN(60000)))
}

func (s *site) clientCommand(args ...string) *exec.Cmd {
	cmd := s.command(args...)
	cmd.Env = []string{"SWIMD_SOCKET=" + s.agent.self.Socket}
	return cmd
}

func (s *site) runCommand(want string, args ...string) error {
	cmd := s.clientCommand(args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %.300s", err, output)
	}
	s.count(cmd)
	return holds(output, want)
}

// whileRunning gives the output of a command that would run for ever to read, and then ends it.
func (s *site) whileRunning(args []string, read func(*bufio.Reader) error) error {
	cmd := s.clientCommand(args...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer s.kill(cmd)
	return read(bufio.NewReader(output))
}

func (s *site) firstLine(want string, args ...string) error {
	return s.whileRunning(args, func(output *bufio.Reader) error { return nextLineHolds(output, want) })
}

func nextLineHolds(output *bufio.Reader, want string) error {
	line, _ := output.ReadBytes('\n') // a short line fails below
	return holds(line, want)
}

func holds(answer []byte, want string) error {
	if !bytes.Contains(answer, []byte(want)) {
		return fmt.Errorf("the answer lacks %q: %.300s", want, answer)
	}
	return nil
}
