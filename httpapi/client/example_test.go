package client_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

func ExampleClient_Publish() {
	agent, stop := exampleAgent() // in a program: client.Unix("/run/swimd/api.sock")
	defer stop()

	// A key makes it safe to publish again after an error.
	opts := client.PublishOptions{Key: "order-7", IdempotencyKey: "order-7-created"}
	for range 2 {
		receipt, err := agent.Publish(context.Background(), "orders.created", []byte(`{"total": 12}`), opts)
		if err != nil {
			panic(err)
		}
		fmt.Println(receipt.Origin, receipt.Seq, receipt.Repeat)
	}
	// Output:
	// example 1 false
	// example 1 true
}

func ExampleClient_Follow() {
	agent, stop := exampleAgent()
	defer stop()
	ctx := context.Background()
	batch := []api.Content{api.NewContent("7", []byte("packed")), api.NewContent("7", []byte("sent")), api.NewContent("8", []byte("packed"))}
	if _, err := agent.PublishBatch(ctx, "orders.changed", batch, client.PublishOptions{Retry: time.Minute}); err != nil {
		panic(err)
	}

	// A program that saves the cursor beside its work handles each event once, across its own restarts.
	saved := api.Oldest
	for range batch {
		err := agent.Follow(ctx, client.FeedFilter{Topics: []string{"orders.*"}, Since: saved}, func(line api.Line) error {
			if line.Type == api.Gap {
				return fmt.Errorf("events are missing: %s", line.Reason)
			}
			fmt.Printf("%s %s %s\n", line.Topic, line.Key, line.Bytes())
			saved = line.Cursor
			return io.EOF // any error ends Follow; here it plays a restart
		}, nil)
		if err != io.EOF { //nolint:errorlint // our own, unwrapped
			panic(err)
		}
	}
	// Output:
	// orders.changed 7 packed
	// orders.changed 7 sent
	// orders.changed 8 packed
}

// exampleAgent starts a real agent for an example to talk to.
func exampleAgent() (_ *client.Client, stop func()) {
	binary, err := agenttest.Build()
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "swimd-example-")
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command(binary, "agent", "--name", "example", "--data-dir", dir, "--config", dir, "--bind", "127.0.0.1:0", "--http", "off", "--dns", "off")
	cmd.Env, cmd.Stderr = []string{}, io.Discard
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	agent := client.Unix(filepath.Join(dir, "api.sock"))
	for giveUp := time.Now().Add(agenttest.Patience); time.Now().Before(giveUp); time.Sleep(10 * time.Millisecond) {
		if _, err := agent.Self(context.Background()); err == nil {
			break
		}
	}
	return agent, func() {
		agent.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		os.RemoveAll(dir)
	}
}
