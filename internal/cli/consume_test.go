package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/groups/grouptest"
)

// consumption is a group whose only topic has its name, and a folder for its commands.
type consumption struct {
	shell
	agent      *agenttest.Agent
	group, dir string
}

func newConsumption(t *testing.T, a *agenttest.Agent, group string) consumption {
	return consumption{at(t, a), a, group, t.TempDir()}
}

func (c consumption) publish(key, payload string) api.Receipt {
	c.t.Helper()
	receipt, err := c.agent.Client.Publish(c.t.Context(), c.group, []byte(payload), client.PublishOptions{Key: key})
	if err != nil {
		c.t.Fatal(err)
	}
	return receipt
}

// start runs a script, with the folder as $0.
func (c consumption) start(script string, flags ...string) *agenttest.Process {
	return c.spawn(append(append([]string{"consume", c.group, "--topic", c.group}, flags...), "--", "sh", "-c", script, c.dir)...)
}

func (c consumption) await(consumers int, lag uint64) {
	c.t.Helper()
	grouptest.Await(c.t, c.agent.Client, c.group, consumers, lag)
}

const (
	// held runs until the test releases it.
	held = `echo "started $SWIMD_KEY"; until [ -e "$0/release" ]; do sleep 0.02; done; echo "finished $SWIMD_KEY"`
	// withChild leaves its first attempt to a child that holds a pipe open.
	withChild = `[ -e "$0/tried" ] && { echo again; exit; }; : >"$0/tried"; (echo started; exec sleep 600) 3>"$0/pipe" & wait`
)

func (c consumption) release() {
	if err := os.WriteFile(filepath.Join(c.dir, "release"), nil, 0o600); err != nil {
		c.t.Fatal(err)
	}
}

// watchChild returns a function that waits for the death of withChild's child. A pid might linger as a zombie.
func (c consumption) watchChild() (awaitDeath func()) {
	path := filepath.Join(c.dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		c.t.Fatal(err)
	}
	closed := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		closed <- err
	}()
	return func() {
		c.t.Helper()
		select {
		case err := <-closed:
			if err != nil {
				c.t.Error(err)
			}
		case <-time.After(agenttest.Patience):
			c.t.Error("the command's child is still running")
		}
	}
}

func TestConsume(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "alpha").Start()
	var running sync.WaitGroup
	for name, test := range map[string]func(consumption){
		"gives-the-event-as-data":             consumeGivesTheEventAsData,
		"retries-a-failure":                   consumeRetriesAFailure,
		"holds-no-more-than-it-can-run":       consumeFinishesWhatItRuns,
		"kills-on-a-second-signal":            consumeKillsOnASecondSignal,
		"kills-a-command-that-times-out":      consumeKillsOnTimeout,
		"takes-its-commands-with-it":          consumeTakesItsCommandsWithIt,
		"spares-events-if-it-cannot-start":    consumeSparesEvents,
		"prints-events":                       consumePrints,
		"keeps-an-event-that-it-cannot-print": consumeKeepsWhatItCannotPrint,
		"is-set-and-deleted-by-groups":        groupsSetsAndDeletes,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(newConsumption(t, a, name)) }) })
	}
	running.Wait()
}

func consumeGivesTheEventAsData(c consumption) {
	payload := "\xff\x00" + strings.Repeat("x", api.MaxPayload-2)
	r := c.publish("$(a) \x00\n'é", payload)
	p := c.start(`cat >"$0/input"; printenv SWIMD_GROUP SWIMD_TOPIC SWIMD_KEY SWIMD_KEY_BASE64 SWIMD_ID SWIMD_ORIGIN SWIMD_SEQ SWIMD_LAMPORT SWIMD_ATTEMPT`)
	p.WaitOutput(fmt.Sprintf("%s\n%[1]s\n$(a) \\x00\n'é\nJChhKSAACifDqQ==\n%s\nalpha\n%d\n%d\n1\n", c.group, r.ID, r.Seq, r.Lamport))
	c.await(1, 0)
	if input, err := os.ReadFile(filepath.Join(c.dir, "input")); string(input) != payload {
		c.t.Errorf("the input has %d bytes (%v)", len(input), err)
	}
}

func consumeRetriesAFailure(c consumption) {
	r := c.publish("k", strings.Repeat("unread", 40_000))
	p := c.start(`[ $SWIMD_ATTEMPT = 2 ] || exit 3`)
	c.await(1, 0)
	p.Stop(os.Interrupt)
	if want := fmt.Sprintf("swimd: the command failed for event %s of %s, attempt 1: exit status 3\n", r.ID, c.group); !strings.HasPrefix(p.Output(), want) || strings.Count(p.Output(), "failed") > 1 {
		c.t.Errorf("it did not print just %q", want)
	}
}

func consumeFinishesWhatItRuns(c consumption) {
	for _, key := range []string{"a", "b", "c"} {
		c.publish(key, "")
	}
	p := c.start(held, "--concurrency", "2")
	p.WaitOutput("started a")
	p.WaitOutput("started b")
	c.ok("groups "+c.group, "2 in flight", "1 on alpha")
	p.Signal(syscall.SIGTERM)
	p.WaitOutput("a second signal")
	c.release()
	// The third event may have come before the agent heard of the stop.
	status, started := p.Wait(), strings.Count(p.Output(), "started")
	if status != 0 || strings.Count(p.Output(), "finished") != started {
		c.t.Errorf("the status is %d", status)
	}
	c.await(0, uint64(3-started))
}

func consumeKillsOnASecondSignal(c consumption) {
	c.publish("k", "")
	awaitDeath, p := c.watchChild(), c.start(withChild)
	p.WaitOutput("started")
	p.Signal(os.Interrupt)
	p.WaitOutput("a second signal")
	p.Signal(os.Interrupt)
	if status := p.Wait(); status != exitFailed {
		c.t.Errorf("the status is %d", status)
	}
	awaitDeath()
	c.await(0, 1)
}

func consumeKillsOnTimeout(c consumption) {
	c.publish("k", "")
	awaitDeath, p := c.watchChild(), c.start(withChild, "--ack-timeout", "1500ms")
	p.WaitOutput("raise --ack-timeout")
	awaitDeath()
	p.WaitOutput("again")
	c.await(1, 0)
}

func consumeTakesItsCommandsWithIt(c consumption) {
	c.publish("k", "")
	awaitDeath, p := c.watchChild(), c.start(withChild, "--concurrency", "2")
	p.WaitOutput("started")
	c.publish("other", "") // its start shows that the first one's is over
	p.WaitOutput("again")
	p.Kill()
	awaitDeath()
	c.start(withChild).WaitOutput("again")
}

func consumeSparesEvents(c consumption) {
	c.publish("a", "")
	c.publish("b", "")
	broken := filepath.Join(c.dir, "broken")
	if err := os.WriteFile(broken, []byte("#!/no/such/shell\n"), 0o700); err != nil {
		c.t.Fatal(err)
	}
	line := fmt.Sprintf("consume %s --topic %[1]s --max-attempts 1 -- ", c.group)
	c.fails(line+"no-such-program", exitNotFound, "cannot run the command")
	for range 2 {
		c.fails(line+broken, exitNotFound, "cannot run the command")
	}
	p := c.start(`echo "got $SWIMD_KEY"`)
	p.WaitOutput("got a")
	p.WaitOutput("got b")
}

func consumePrints(c consumption) {
	c.publish("k", "one\x1b[2J")
	text := c.spawn("consume", c.group, "--topic", c.group)
	text.WaitOutput(c.group + ` [k] one\x1b[2J` + "\n")
	text.Stop(os.Interrupt)
	c.publish("k", "two")
	lines := c.spawn("consume", c.group, "--json")
	lines.WaitOutput("}\n")
	if item := decode[api.Item](c.t, lines.Output()); string(item.Bytes()) != "two" || item.Attempt != 1 {
		c.t.Errorf("it printed %+v", item)
	}
}

func consumeKeepsWhatItCannotPrint(c consumption) {
	c.publish("k", "")
	r, w, err := os.Pipe()
	if err != nil {
		c.t.Fatal(err)
	}
	r.Close()
	defer w.Close()
	var stderr strings.Builder
	cmd := agenttest.Command(c.t, "consume", c.group, "--topic", c.group, "--socket", c.agent.Socket())
	cmd.Stdout, cmd.Stderr = w, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(stderr.String(), "stays in the group") {
		c.t.Errorf("%v: %s", err, &stderr)
	}
	c.await(0, 1)
}

func groupsSetsAndDeletes(c consumption) {
	g := "groups " + c.group
	c.fails(g, exitFailed, c.group)
	c.publish("k", "")
	c.ok(g+" --topic "+c.group+" --ack-timeout 1m --max-attempts 3", "1m0s", "none")
	c.await(0, 1)
	c.ok("status", c.group+": lag 1, 0 consumers")
	if table := strings.Join(strings.Fields(c.ok("groups")), " "); !strings.Contains(table, c.group+" 1 0 1m0s 3 "+c.group) {
		c.t.Errorf("the table is %s", table)
	}
	if group := decode[api.Group](c.t, c.ok(g+" --max-attempts 0 --json")); group.MaxAttempts != 0 || group.AckTimeout != api.Duration(time.Minute) {
		c.t.Errorf("the group is %+v", group)
	}
	p := c.start("true")
	c.await(1, 0)
	c.fails(g+" --delete", exitFailed, "consumer")
	c.fails("consume "+c.group+" --topic other --max-attempts 9", exitFailed, "topics")
	c.ok(g, "unlimited")
	p.Stop(os.Interrupt)
	c.await(0, 0)
	c.ok(g+" --delete", "Deleted")
	c.fails("consume "+c.group, exitFailed, "topic")
}

func TestConsumeOutlastsItsAgent(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "alpha").Start()

	// A crash gives the event to another, for all that the consumer knows.
	c := newConsumption(t, a, "crash")
	c.publish("k", "")
	awaitDeath, p := c.watchChild(), c.start(withChild)
	p.WaitOutput("started")
	a.Kill()
	awaitDeath()
	p.WaitOutput("goes back to the group")
	a.Start()
	p.WaitOutput("again")
	c.await(1, 0)

	// An agent that stops in order waits for the ack. This command ends only once it is stopping.
	c = newConsumption(t, a, "restart")
	c.publish("k", "")
	p = c.start(fmt.Sprintf(`echo started; kill -TERM %d; sleep 0.2; echo finished`, a.Self().PID))
	a.Wait()
	a.Start()
	c.await(1, 0)
	if output := p.Output(); !strings.HasPrefix(output, "started\nfinished\n") || strings.Count(output, "started") > 1 {
		t.Error("the command did not run to its end, once")
	}
}

func TestConsumeReportsAGap(t *testing.T) {
	t.Parallel()
	c := newConsumption(t, agenttest.New(t, "alpha", "--event-retention-size", "64KiB").Start(), "g")
	c.ok("groups g --topic g")
	for range 40 {
		c.publish("k", strings.Repeat("x", 8000))
	}
	c.start("true").WaitOutput("swimd: g has a gap: retention")
	c.await(1, 0)
}

func TestConsumeAndGroupsRefuseNonsense(t *testing.T) {
	t.Parallel()
	s := shell{t, []string{"SWIMD_SOCKET=" + filepath.Join(t.TempDir(), "none")}}
	for line, text := range map[string]string{
		"consume --topic t":                    "missing",
		"consume --topic t ./handle":           "not a group's name",
		"consume --topic t -- cat":             "GROUP [-- COMMAND",
		"consume g --topic=":                   "--topic is empty",
		"consume g --concurrency 0 -- true":    "from 1 to",
		"consume g --concurrency 2":            "name one after --",
		"consume g --json -- true":             "--json",
		"consume g --ack-timeout 1ms":          "from 10ms",
		"groups g --max-attempts -1":           "negative",
		"groups --delete":                      "name the group",
		"groups g --delete --ack-timeout 1m0s": "no setting",
	} {
		s.fails(line, exitMisused, text)
	}
	s.fails("consume g --topic t -- true", exitFailed, "cannot reach the agent")
}
