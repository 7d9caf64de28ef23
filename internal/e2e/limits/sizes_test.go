//go:build e2e && linux

package limits

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

func text(size int) string { return strings.Repeat("x", size) }

// hostName returns a name of this length whose labels DNS can carry.
func hostName(size int) string {
	return strings.Repeat(text(49)+".", (size-1)/50) + text((size-1)%50+1)
}

// services returns a config file of instances of web, with this much text in each one's meta.
func services(count, meta int) string {
	var file strings.Builder
	for i := range count {
		fmt.Fprintf(&file, "[[service]]\nid = 'web-%d'\nname = 'web'\nport = %d\nmeta = { k = '%s' }\n", i, i+1, text(meta))
	}
	return file.String()
}

// tryLimit passes if try accepts sizes up to the limit, and past it refuses with the size and the limit.
func tryLimit(t *testing.T, what string, limit int, try func(ctx context.Context, size int) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), agenttest.Patience)
	defer cancel()
	for _, size := range []int{limit - 1, limit, limit + 1, 10 * limit} {
		err := try(ctx, size)
		refusal := fmt.Sprint(err)
		states := func(n int) bool { return strings.Contains(refusal, fmt.Sprint(" ", n)) }
		switch {
		case size <= limit && err != nil:
			t.Errorf("%s of %d: %v", what, size, err)
		case size > limit && (!states(size) || !states(limit)):
			t.Errorf("%s of %d, with a limit of %d: %.300s", what, size, limit, refusal)
		case len(refusal) > 500:
			t.Errorf("%s of %d: the refusal is %d bytes long", what, size, len(refusal))
		}
	}
}

func TestSizesAreTakenUpToTheLimitAndRefusedPastIt(t *testing.T) {
	for _, datagram := range []string{"512", "1200", "65000"} {
		t.Run("datagrams of "+datagram, func(t *testing.T) { trySizes(t, newPair(t, 48*mib, "--max-datagram", datagram)) })
	}
}

func trySizes(t *testing.T, p *pair) {
	c := p.Client
	register := func(ctx context.Context, id string, r api.Registration) error {
		r.Port = 80
		_, err := c.Register(ctx, id, r)
		return err
	}
	publish := func(ctx context.Context, topic, payload string, opts client.PublishOptions) error {
		_, err := c.Publish(ctx, topic, []byte(payload), opts)
		return err
	}
	tryLimit(t, "tags", 16<<10, func(ctx context.Context, size int) error {
		_, err := c.PatchTags(ctx, map[string]*string{"k": new(text(size - 1))})
		return err
	})
	tryLimit(t, "a service name", 62, func(ctx context.Context, size int) error {
		return register(ctx, "named", api.Registration{Name: text(size)})
	})
	tryLimit(t, "a service tag", 62, func(ctx context.Context, size int) error {
		return register(ctx, "named", api.Registration{Name: text(62), Tags: []string{text(size)}})
	})
	tryLimit(t, "an id", 128, func(ctx context.Context, size int) error {
		return register(ctx, text(size), api.Registration{Name: "web"})
	})
	tryLimit(t, "meta", 4<<10, func(ctx context.Context, size int) error {
		return register(ctx, "meta", api.Registration{Meta: map[string]string{"k": text(size - 1)}})
	})
	tryLimit(t, "a reason", 1<<10, func(ctx context.Context, size int) error {
		_, err := c.Drain(ctx, text(size))
		return err
	})
	p.must(c.Undrain(t.Context()))
	tryLimit(t, "a topic", 255, func(ctx context.Context, size int) error {
		return publish(ctx, text(size), "", client.PublishOptions{})
	})
	tryLimit(t, "a key", 255, func(ctx context.Context, size int) error {
		return publish(ctx, "t", "", client.PublishOptions{Key: text(size)})
	})
	tryLimit(t, "a payload", 256<<10, func(ctx context.Context, size int) error {
		return publish(ctx, "t", text(size), client.PublishOptions{})
	})

	// What was taken reaches the peer whole, and what was refused changed nothing.
	p.must(publish(t.Context(), "end", "", client.PublishOptions{}))
	if got := events(t, p.peer, "end"); len(got) != 7 || len(got[5].Bytes()) != 256<<10 {
		t.Errorf("the peer has %d events, not 7 of which the sixth is the largest", len(got))
	}
	p.seen.WaitFor("the largest tags", func(item api.Item) bool { return item.Member != nil && len(item.Member.Tags["k"]) == 16<<10-1 })
	p.peer.WaitHealthy(text(62), 1)
	_, _, err := p.peer.Resolver().LookupSRV(t.Context(), "", "", strings.ToUpper(fmt.Sprintf("_%s._%[1]s.service.swim.internal.", text(62))))
	p.must(err)
	tryLimit(t, "a batch", 10_000, func(ctx context.Context, count int) error {
		_, err := c.PublishBatch(ctx, "t", make([]api.Content, count), client.PublishOptions{Acks: 2})
		return err
	})
	p.stillWorks()
}

func TestAMemberHasAThousandOfTheLargestInstancesAndNoMore(t *testing.T) {
	p := newPair(t, 128*mib)
	tryLimit(t, "instances in a file", 1000, func(ctx context.Context, count int) error {
		p.Configure(services(count, min(4095, 5*mib/count))) // the largest meta, while there are few enough
		_, err := p.Client.Reload(ctx)
		return err
	})
	if _, err := p.Client.Register(t.Context(), "one-more", api.Registration{Port: 1}); !strings.Contains(fmt.Sprint(err), "1001 instances and the limit is 1000") {
		t.Errorf("one more through the API: %v", err)
	}
	p.peer.WaitHealthy("web", 1000)
	p.stillWorks()
	p.peer.WaitHealthy("web", 1000) // again, now by a sync
}

func TestTheLongestMemberNameResolves(t *testing.T) {
	p := newPair(t, 32*mib)
	tryLimit(t, "a member's name", 234, func(ctx context.Context, size int) error {
		a := agenttest.New(t, hostName(size)).Joining(p.Agent)
		if size > 234 {
			return fmt.Errorf("status %d: %s", a.Launch().Wait(), a.Output())
		}
		a.Start()
		p.WaitMember(a.Name, api.Alive)
		_, err := p.Resolver().LookupHost(ctx, a.Name+".node.swim.internal.")
		return err
	})
	p.stillWorks()
}

func TestTenTimesTheRetainedSizeFitsInIt(t *testing.T) {
	const retained, payload = 8 * mib, 256 << 10
	p := newPair(t, 64*mib, "--event-retention-size", "8MiB")
	for range 10 * retained / payload {
		_, err := p.Client.Publish(t.Context(), "t", []byte(text(payload)), client.PublishOptions{Acks: 2})
		p.must(err)
	}
	for _, a := range []*agenttest.Agent{p.Agent, p.peer} {
		if size := folderSize(filepath.Join(a.DataDir, "events-default")); size > retained || size < retained/2 {
			t.Errorf("the log of %s takes %d bytes, and may take %d", a.Name, size, retained)
		}
	}
	p.stillWorks()
}

func TestAnEventOlderThanItsRetentionIsDropped(t *testing.T) {
	p := newPair(t, 32*mib, "--event-retention", "3s")
	publish := func(topic string) {
		_, err := p.Client.Publish(t.Context(), topic, nil, client.PublishOptions{})
		p.must(err)
	}
	publish("old")
	events(t, p.peer, "old")
	for _, a := range []*agenttest.Agent{p.Agent, p.peer} {
		agenttest.Eventually(t, func() error {
			publish("new")
			if first := events(t, a, "new")[0]; first.Topic == "old" {
				return fmt.Errorf("%s still starts with %+v", a.Name, first)
			}
			return nil
		})
	}
	p.stillWorks()
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // too small a size fails the test
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
