package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/display"
)

// command is something that the user can type. Its first letter is enough.
type command struct {
	name, argument, about string
	run                   func(d demo, ctx context.Context, argument string) error
}

var commands = []command{
	{"ask", "[SERVICE]", "look it up in DNS, and call every instance", demo.ask},
	{"kill", "[MEMBER]", "crash it with SIGKILL", demo.kill},
	{"pause", "[MEMBER]", "freeze it with SIGSTOP: suspect soon, failed only after 15 s", demo.pause},
	{"revive", "[MEMBER]", "bring it back", demo.revive},
	{"why", "[MEMBER]", "show the evidence for its status", demo.why},
	{"set", "[VALUE]", "write a shared value on one member, and read it on another", demo.set},
	{"orders", "", "share out a few events in a consumer group", demo.orders},
	{"members", "", "list them again", demo.list},
	{"quit", "", "stop and remove everything, as Ctrl-C does", func(demo, context.Context, string) error { return errQuit }},
}

var errQuit = errors.New("quit")

func help() string {
	var t display.Table
	for _, c := range commands {
		t.Add("", c.name+" "+c.argument, c.about)
	}
	return t.String()
}

// obey carries out a line of input, and reports whether the demo goes on.
func (d demo) obey(ctx context.Context, line string) bool {
	word, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
	if word == "" {
		return true
	}
	i := slices.IndexFunc(commands, func(c command) bool { return strings.HasPrefix(c.name, strings.ToLower(word)) })
	if i < 0 {
		d.screen.print("Type one of:\n" + strings.TrimSuffix(help(), "\n"))
		return true
	}
	err := commands[i].run(d, ctx, strings.TrimSpace(argument))
	if errors.Is(err, errQuit) {
		return false
	}
	if err != nil && ctx.Err() == nil {
		d.screen.print(display.Text(fmt.Sprintf("Cannot %s: %v.", commands[i].name, err)))
	}
	return true
}

// pick returns the member named, or with no name the last one that fits.
func (d demo) pick(name, state string, fits func(*member) bool) (*member, error) {
	if name = strings.ToLower(name); name == d.first().name {
		return nil, fmt.Errorf("%s is the member whose view you see, so pick another", name)
	}
	for _, m := range slices.Backward(d.members[1:]) {
		switch {
		case (name == "" || name == m.name) && fits(m):
			return m, nil
		case name == m.name:
			return nil, fmt.Errorf("%s is not %s", name, state)
		}
	}
	if name == "" {
		return nil, fmt.Errorf("no member besides %s is %s", d.first().name, state)
	}
	return nil, fmt.Errorf("there is no member %q", name)
}

func up(m *member) bool   { return m.running() && !m.paused }
func down(m *member) bool { return !up(m) }

func (d demo) ask(ctx context.Context, service string) error {
	self := d.first().self
	name := fmt.Sprintf("_%s._tcp.%s.", cmp.Or(service, "web"), self.Domain)
	answers, err := callService(ctx, self.DNS, name)
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
		err = nil
	}
	if err == nil {
		d.screen.print(strings.TrimSpace(fmt.Sprintf("%s has %s\n%s", display.Text(name), display.Count(len(answers), "SRV record"), answers)))
	}
	return err
}

func (d demo) kill(ctx context.Context, name string) error {
	m, err := d.pick(name, "running", (*member).running)
	if err != nil {
		return err
	}
	d.screen.print(fmt.Sprintf("Killing %s, pid %d.", m.name, m.self.PID))
	killed := time.Now()
	m.kill()
	var seen api.MemberReport
	err = await(ctx, m.name+" to be reported failed", func(ctx context.Context) bool {
		seen, _ = d.first().api.Member(ctx, m.name)
		return seen.Status == api.Failed
	})
	if err == nil && seen.Since.After(killed) { // a paused member may have failed before
		d.screen.print(fmt.Sprintf("%s knew %v after the kill. Try: ask, why, revive.", d.first().name, seen.Since.Sub(killed).Round(time.Millisecond)))
	}
	return err
}

func (d demo) pause(_ context.Context, name string) error {
	m, err := d.pick(name, "running", up)
	if err != nil {
		return err
	}
	d.screen.print(fmt.Sprintf("Pausing %s. Its kernel still answers, so it stays in DNS for 15 s in case it wakes.", m.name))
	m.paused = true
	return m.process.Signal(syscall.SIGSTOP)
}

func (d demo) revive(ctx context.Context, name string) error {
	m, err := d.pick(name, "killed or paused", down)
	if err != nil {
		return err
	}
	if !m.running() {
		d.screen.print("Starting " + m.name + " again.")
		return d.join(ctx, m)
	}
	d.screen.print("Waking " + m.name + ".")
	m.paused = false
	if err := m.process.Signal(syscall.SIGCONT); err != nil {
		return err
	}
	return d.awaitServed(ctx, m)
}

func (d demo) why(ctx context.Context, name string) error {
	if name == "" {
		name = d.members[len(d.members)-1].name
		if m, err := d.pick("", "down", down); err == nil {
			name = m.name
		}
	}
	report, err := d.first().api.Member(ctx, strings.ToLower(name))
	if err == nil {
		d.screen.print(display.Member(report))
	}
	return err
}

func (d demo) list(ctx context.Context, _ string) error {
	d.screen.print(d.roster(ctx))
	return nil
}
