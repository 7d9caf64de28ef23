// Package demo runs a small cluster of real agent processes on loopback, for a
// newcomer to query and to break.
//
// It starts the agents from its own executable and reaches them as any user
// would, by flags, config files, signals, DNS and the client. All that it
// writes is in one temporary folder, which it removes.
package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/display"
	"github.com/swimd/swimd/internal/wait"
)

// Config says where the demo talks, and which ports the first agent takes if they are free.
type Config struct {
	HTTPPort, DNSPort int
	In, Out           *os.File
}

type demo struct {
	*cluster
	screen *screen
}

// Run shows the demo until ctx ends or the user quits.
func Run(ctx context.Context, cfg Config) error {
	screen := newScreen(cfg.In, cfg.Out)
	screen.print("Starting five agents on loopback...")
	cluster, err := newCluster()
	if err != nil {
		return err
	}
	d := demo{cluster, screen}
	if err = cluster.start(ctx, cfg.HTTPPort, cfg.DNSPort); err == nil {
		d.introduce(ctx)
		err = d.play(ctx, cfg.In)
	}
	screen.setPrompt(false)
	if err := cluster.remove(); err != nil {
		return err
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	screen.print("\nStopped the agents and removed their files.")
	return nil
}

func (d demo) introduce(ctx context.Context) {
	first := d.first()
	_, dnsPort, _ := net.SplitHostPort(first.self.DNS)
	d.screen.print("\n" + d.roster(ctx))
	d.screen.heading("Watch the cluster in a browser:")
	d.screen.print(fmt.Sprintf("  http://%s/\n", first.self.HTTP))
	d.screen.heading("Ask " + first.name + ", from another terminal:")
	d.screen.print(strings.Join([]string{
		fmt.Sprintf("  dig @127.0.0.1 -p %s _web._tcp.%s SRV", dnsPort, first.self.Domain),
		fmt.Sprintf("  curl http://%s/v1/services/web", first.self.HTTP),
		fmt.Sprintf("  curl -N http://%s/v1/events", first.self.HTTP),
		fmt.Sprintf("  %s members --socket %s\n", d.programName(), first.self.Socket),
	}, "\n"))
	d.screen.heading("Or type here:")
	d.screen.print(help())
	d.screen.heading(first.name + "'s live feed (time, Lamport stamp@origin, change):")
}

// play shows the feed and obeys the user.
func (d demo) play(ctx context.Context, in io.Reader) error {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	following.Go(func() { stop(d.showFeed(ctx, stop)) })

	lines, typed := readLines(ctx, in), false
	for {
		d.screen.setPrompt(lines != nil)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line, open := <-lines:
			d.screen.setPrompt(false)
			typed = typed || open
			if open && !d.obey(ctx, line) {
				return nil
			}
			if !open {
				lines = nil
				d.goOnAlone(ctx, !typed)
			}
		}
	}
}

func (d demo) showFeed(ctx context.Context, stop func(error)) error {
	return d.first().api.Follow(ctx, client.FeedFilter{Kinds: []string{"member", "service", "kv"}}, func(line api.Line) error {
		d.screen.item(line.Type, display.Item(line.Item))
		return nil
	}, func(outage error) {
		if outage != nil {
			stop(fmt.Errorf("%s, whose view the demo shows, has stopped: run the demo again", d.first().name))
		}
	})
}

// goOnAlone follows the end of input. With no one to type, the demo plays by itself.
func (d demo) goOnAlone(ctx context.Context, tour bool) {
	if tour {
		d.screen.print("There is no input, so the demo plays once by itself.")
		for _, line := range []string{"ask", "kill", "ask", "revive", "ask", "set", "orders"} {
			if wait.For(ctx, 700*time.Millisecond) != nil { // the pace of a reader
				return
			}
			d.screen.print("> " + line)
			d.obey(ctx, line)
		}
	}
	d.screen.print("The cluster runs until Ctrl-C.")
}

func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
