package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
)

func ExampleClient_Consume() {
	agent, stop := exampleAgent()
	defer stop()
	ctx, shutDown := context.WithCancel(context.Background()) // in a program: signal.NotifyContext
	defer shutDown()
	batch := []api.Content{api.NewContent("order-7", []byte("packed")), api.NewContent("order-7", []byte("sent"))}
	if _, err := agent.PublishBatch(ctx, "orders.changed", batch, client.PublishOptions{}); err != nil {
		panic(err)
	}

	// Up to 16 keys are handled at once, but the events of one key only in turn.
	opts := client.ConsumeOptions{Topics: []string{"orders.*"}, Concurrency: 16}
	err := agent.Consume(ctx, "billing", opts, func(_ context.Context, item api.Item) error {
		if item.Type == api.Gap {
			return client.Abort(fmt.Errorf("events are missing: %s", item.Reason))
		}
		fmt.Printf("%s %s, attempt %d\n", item.Key, item.Bytes(), item.Attempt)
		switch {
		case string(item.Bytes()) == "sent":
			shutDown() // this event is still acknowledged
		case item.Attempt == 1:
			return errors.New("the database is busy")
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// order-7 packed, attempt 1
	// order-7 packed, attempt 2
	// order-7 sent, attempt 1
	// context canceled
}
