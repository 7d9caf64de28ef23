package bridge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/swimd/swimd/httpapi/api"
)

// relay hands on a Serf pool's user events, in order.
func (b *bridge) relay(ctx context.Context, publish Publish) {
	for {
		select {
		case event := <-b.inbox.events:
			if err := publish(b.pool.Name, topicOf(event.Name), event.Payload); err != nil {
				b.inbox.loseEvent(err)
			}
		case <-ctx.Done():
			return
		}
	}
}

// topicOf returns a user event's name, which may hold any bytes, as a topic.
func topicOf(name string) string {
	if api.CheckTopic(name) == nil {
		return name
	}
	return fmt.Sprintf("%.*s", api.MaxName, cmp.Or(url.PathEscape(name), "unnamed"))
}
