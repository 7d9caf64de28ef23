package main

import (
	"context"

	"github.com/swimd/swimd/httpapi/client"
)

// swimd is called through its Go client, which keeps a connection for each request in flight.
type swimd struct{ *client.Client }

func connectSwimd(socket string) swimd { return swimd{client.Unix(socket)} }

func (s swimd) get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.GetValue(ctx, key)
	return value.Bytes, err
}

func (s swimd) put(ctx context.Context, key string, value []byte) error {
	_, err := s.PutValue(ctx, key, value, client.Condition{})
	return err
}

func (s swimd) count(ctx context.Context) (int, error) {
	self, err := s.Self(ctx)
	return self.Values.Keys, err
}

// best takes any agent that answers.
func (s swimd) best(ctx context.Context) error {
	_, err := s.Self(ctx)
	return err
}
