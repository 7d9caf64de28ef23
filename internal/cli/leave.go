package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

// leavePatience is well past the agent's own deadline for stopping.
const leavePatience = 15 * time.Second

func leaveCommand() *cli.Command {
	return &cli.Command{
		Name:   "leave",
		Usage:  "leave the cluster and stop the agent",
		Flags:  []cli.Flag{jsonFlag(), socketFlag()},
		Before: wantArgs(0, 0),
		Action: func(c *cli.Context) error {
			agent := connect(c)
			self, err := agent.Self(c.Context)
			if err != nil {
				return err
			}
			if err := agent.Leave(c.Context); err != nil {
				return err
			}
			if err := awaitExit(c.Context, agent, self); err != nil {
				return err
			}
			return say(c, "%s has left the cluster.", self.Name)
		},
	}
}

// awaitExit returns once that run of the agent no longer answers.
func awaitExit(ctx context.Context, agent *client.Client, leaving api.Self) error {
	ctx, cancel := context.WithTimeout(ctx, leavePatience)
	defer cancel()
	_ = wait.Until(ctx, func() bool { // the deadline may end the request as well as the wait
		self, err := agent.Self(ctx)
		return err != nil || !self.Started.Equal(leaving.Started)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the agent was told to leave but still runs after %v: see its log, or stop pid %d", leavePatience, leaving.PID)
	}
	return nil
}
