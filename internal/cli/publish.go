package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
)

func publishCommand() *cli.Command {
	return &cli.Command{
		Name:      "publish",
		Usage:     "publish events to every member",
		ArgsUsage: "TOPIC [PAYLOAD]",
		Description: "The payload is the argument, or all of --file. With neither, each line of standard input is one event.\n" +
			"It returns once the events are on disk, and waits out a busy or restarting agent without publishing any twice.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "file", Usage: "publish this `FILE` as one event; - is standard input"},
			&cli.StringFlag{Name: "key", Usage: "give the events this `KEY`"},
			&cli.IntFlag{Name: "acks", Value: 1, Usage: "wait until `N` members, this one included, have the events on disk"},
			listFlag("after", "deliver them everywhere after the event with this `ID`"),
			&cli.StringFlag{Name: "idempotency-key", Usage: "publish nothing if this agent has already published under this `KEY`"},
			&cli.DurationFlag{Name: "retry", Value: 30 * time.Second, Usage: "keep trying a busy or restarting agent for this `DURATION`"},
			jsonFlag(), socketFlag(),
		},
		Before: wantArgs(1, 2),
		Action: publish,
	}
}

func publish(c *cli.Context) error {
	topic, byLine := c.Args().First(), c.NArg() == 1 && !c.IsSet("file")
	opts := client.PublishOptions{
		Key: c.String("key"), Acks: c.Int("acks"), After: c.StringSlice("after"), IdempotencyKey: c.String("idempotency-key"), Retry: c.Duration("retry"),
	}
	switch err := api.CheckTopic(topic); {
	case err != nil:
		return misuse("%v", err)
	case opts.Acks < 1:
		return misuse("--acks counts this member too, so it is at least 1, not %d", opts.Acks)
	case c.NArg() == 2 && c.IsSet("file"):
		return misuse("the payload is given twice: leave out the argument or --file")
	case byLine && opts.IdempotencyKey != "":
		return misuse("--idempotency-key is for one event, and lines are batched as they come: give a payload or --file")
	}
	agent := connect(c)
	// An agent that is not there at all is an error, not something to wait for.
	if _, err := agent.Self(c.Context); err != nil {
		return err
	}
	var receipt api.Receipt
	var err error
	if byLine {
		receipt, err = publishLines(c, agent, topic, opts)
	} else {
		receipt, err = publishOne(c, agent, topic, opts)
	}
	if err != nil {
		return err
	}
	return show(c, receipt, describeReceipt)
}

func describeReceipt(r api.Receipt) string {
	switch {
	case r.Count == 0:
		return "Published nothing: the input was empty.\n"
	case r.Count > 1:
		return fmt.Sprintf("Published %s, the last as %s\n", display.Count(r.Count, "event"), display.Text(r.ID))
	case r.Repeat:
		return fmt.Sprintf("Already published as %s\n", display.Text(r.ID))
	}
	return fmt.Sprintf("Published %s\n", display.Text(r.ID))
}

func publishOne(c *cli.Context, agent *client.Client, topic string, opts client.PublishOptions) (_ api.Receipt, err error) {
	payload := []byte(c.Args().Get(1))
	if c.IsSet("file") {
		if payload, err = readLimited(c.String("file"), "payload", api.MaxPayload); err != nil {
			return api.Receipt{}, err
		}
	}
	return agent.Publish(c.Context, topic, payload, opts)
}

// readLimited reads a file, or for - standard input, whose content an error calls what.
func readLimited(path, what string, limit int64) (_ []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("cannot read the %s: %w", what, err)
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s is %d bytes, and the limit for a %s is %d", file.Name(), info.Size(), what, limit)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the %s: %w", what, err)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("%s is over the limit for a %s of %d bytes", file.Name(), what, limit)
	}
	return data, nil
}

// publishLines returns the last receipt, with the count of all the events.
func publishLines(c *cli.Context, agent *client.Client, topic string, opts client.PublishOptions) (total api.Receipt, _ error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		warn("each line that you type is one event; end with Ctrl-D")
	}
	lines := newLineBatcher(os.Stdin, len(opts.Key))
	for {
		events, err := lines.next()
		if len(events) > 0 {
			receipt, err := agent.PublishBatch(c.Context, topic, events, opts)
			if err != nil {
				return total, fmt.Errorf("after %s: %w", display.Count(total.Count, "published event"), err)
			}
			receipt.Count += total.Count
			total = receipt
		}
		if err == io.EOF { //nolint:errorlint // never wrapped
			return total, nil
		} else if err != nil {
			return total, fmt.Errorf("after %s: %w", display.Count(total.Count, "published event"), err)
		}
	}
}
