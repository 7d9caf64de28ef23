package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/tether"
)

const guardName = "consume-guard"

// guardCommand is the process that consume leaves beside itself, to kill its commands if it is killed.
func guardCommand() *cli.Command {
	return &cli.Command{
		Name: guardName, Hidden: true, Before: wantArgs(0, 0),
		Action: func(*cli.Context) error {
			tether.KeepGuard(os.Stdin)
			return nil
		},
	}
}

// runForEvent returns a handler that runs a command. Once the event may be with
// another instance there is no time for SIGTERM, so the command gets no grace.
func runForEvent(group string, argv []string) (client.Handler, error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, cannotRun(err)
	}
	guard, err := tether.StartGuard(guardName)
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that guards the commands: %w", err)
	}
	return func(ctx context.Context, item api.Item) error {
		job := tether.Job{Argv: argv, Env: eventVariables(group, item), Input: item.Bytes(), Stdout: os.Stdout, Stderr: os.Stderr, Guard: guard}
		err := job.Run(ctx)
		if _, unstarted := errors.AsType[tether.StartError](err); unstarted {
			return client.Abort(cannotRun(err))
		}
		switch event := fmt.Sprintf("event %s of %s, attempt %d", item.ID, item.Topic, item.Attempt); {
		case errors.Is(err, client.ErrAckTimeout):
			warn("killed the command for %s: %v; raise --ack-timeout if it needs longer", event, err)
		case errors.Is(err, client.ErrStreamLost):
			warn("killed the command for %s: %v, so the event goes back to the group", event, err)
		case err != nil:
			warn("the command failed for %s: %v", event, err)
		}
		return err
	}, nil
}

// eventVariables has the key twice, because a key may hold a NUL and a variable may not.
func eventVariables(group string, item api.Item) []string {
	return []string{
		"SWIMD_GROUP=" + group,
		"SWIMD_TOPIC=" + item.Topic,
		"SWIMD_KEY=" + strings.ReplaceAll(item.Key, "\x00", `\x00`),
		"SWIMD_KEY_BASE64=" + base64.StdEncoding.EncodeToString([]byte(item.Key)),
		"SWIMD_ID=" + item.ID,
		"SWIMD_ORIGIN=" + item.Origin,
		"SWIMD_SEQ=" + strconv.FormatUint(item.Seq, 10),
		"SWIMD_LAMPORT=" + strconv.FormatUint(item.Lamport, 10),
		"SWIMD_ATTEMPT=" + strconv.Itoa(item.Attempt),
	}
}
