// Package agent assembles a running member from its parts, and owns its life:
// start, reload, leave and restart. It holds no logic of the protocol, the
// catalog or the servers.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/swimd/swimd/dnsapi"
	"github.com/swimd/swimd/httpapi"
	"github.com/swimd/swimd/internal/bridge"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/chans"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/eventlog"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/keys"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/registry"
	"github.com/swimd/swimd/internal/replica"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
	"github.com/swimd/swimd/systemd"
)

const (
	// readyWait bounds how long systemd waits for the first sync: a boot must not hang on a seed.
	readyWait = 3 * time.Second
	// statusPause spaces out systemd's status lines while membership keeps changing.
	statusPause = time.Second
	// acceptedGrace lets connections that were accepted just before a restart send their requests.
	acceptedGrace = 50 * time.Millisecond
	// requestGrace is how long requests in flight may take to finish.
	requestGrace = time.Second
	// stopDeadline bounds the whole shutdown, even with a disk that hangs.
	stopDeadline = 10 * time.Second
)

// agent is one run of a member.
type agent struct {
	// Driver also answers the API's Join, Forget and RTT.
	*gossip.Driver

	sources config.Sources
	cfg     *config.Config // as at the start
	version string
	started time.Time
	level   slog.LevelVar
	log     *slog.Logger

	store     *store.Store
	eventLog  *eventlog.Log
	replica   *replica.Replica
	values    *kv.Store
	groups    *groups.Groups
	listeners listeners
	catalog   *catalog.Catalog
	registry  *registry.Registry
	bridges   bridge.Set
	dns       *dnsapi.Server
	http      *httpapi.Server
	tls       certificate
	keys      *keys.Cluster

	news      *memberNews
	leave     chan struct{}
	reloading sync.Mutex
	reloaded  atomic.Pointer[reloadOutcome]
	// stopDNS returns once every query that was read has been answered.
	stopDNS func()
	// stopSyncing comes before gossip stops, or the replica would take the lack of peers for being up to date.
	stopSyncing func()
}

// Run runs an agent until it is told to stop, or fails. SIGINT makes it leave,
// SIGTERM makes it announce a restart, and SIGHUP makes it read sources again.
// A start that fails at once logs nothing, so its error is the only line.
func Run(sources config.Sources, version string, logTo io.Writer) error {
	// Separate channels, so that a pile of reloads cannot crowd out a stop.
	stops, reloads := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(reloads, syscall.SIGHUP)

	a := &agent{sources: sources, version: version, started: time.Now(), news: newMemberNews(), stopDNS: func() {}, leave: make(chan struct{}, 1)}
	a.log = slog.New(systemd.LogHandler(logTo, &a.level))
	if err := a.open(stops); err != nil {
		a.release()
		if errors.Is(err, errStoppedWaiting) {
			return nil
		}
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	farewell, err := a.supervise(stops, reloads, a.serve(ctx))

	stopped := make(chan struct{})
	go func() {
		a.stop(farewell)
		close(stopped)
	}()
	select {
	case <-stopped:
		return err
	case <-time.After(stopDeadline):
		return errors.Join(err, fmt.Errorf("gave up stopping cleanly after %v; is the disk of %s stuck?", stopDeadline, a.cfg.DataDir))
	}
}

// serve starts every part. The first of them to fail says so on the channel.
func (a *agent) serve(ctx context.Context) <-chan error {
	failed := make(chan error, 1)
	start := func(part func() error) {
		go func() {
			if err := part(); err != nil {
				chans.Offer(failed, err)
			}
		}()
	}
	start(a.Run)
	go a.news.log(ctx, a.log)
	go systemd.Watchdog(ctx, a.Turn)
	a.registry.Start(a.Driver)
	a.startBridges()
	a.startShared(ctx)
	if chans.Closed(a.Synced()) { // a saved catalog is whole from the first answer on
		a.catalog.MarkSynced()
	}
	start(func() error { return a.http.Serve(a.listeners.socket) })
	if a.listeners.http != nil {
		start(func() error { return a.http.Serve(a.listeners.http) })
	}
	if a.listeners.dnsUDP != nil {
		serving, cancel := context.WithCancel(ctx)
		ended := make(chan struct{})
		a.stopDNS = func() {
			cancel()
			<-ended
		}
		start(func() error {
			defer close(ended)
			return a.dns.Serve(serving, a.listeners.dnsUDP, a.listeners.dnsTCP)
		})
	}
	return failed
}

// supervise returns when the agent must stop, with what to tell the cluster.
func (a *agent) supervise(stops, reloads <-chan os.Signal, failed <-chan error) (farewell swim.Status, _ error) {
	synced, waited := a.Synced(), time.After(a.untilReady())
	var outdated <-chan time.Time
	for {
		select {
		case <-synced:
			a.catalog.MarkSynced()
			synced, waited = nil, nil
			systemd.Ready(a.summary())
		case <-waited:
			systemd.Ready(a.summary())
		case <-reloads:
			_, _ = a.Reload() // it logs the outcome
		case <-a.news.changed:
			if outdated == nil && systemd.Supervised() {
				outdated = time.After(statusPause)
			}
		case <-outdated:
			outdated = nil
			systemd.Status(a.summary())
		case received := <-stops:
			if received == syscall.SIGTERM {
				return swim.Restarting, nil
			}
			return swim.Left, nil
		case <-a.leave:
			return swim.Left, nil
		case err := <-failed:
			// After a name clash the driver has already stopped, so no leave is sent in the other's name.
			return swim.Left, err
		}
	}
}

// Leave asks the agent to leave the cluster and exit. It does not wait.
func (a *agent) Leave() { chans.Signal(a.leave) }

// untilReady is how much longer systemd may be kept waiting.
func (a *agent) untilReady() time.Duration { return readyWait - time.Since(a.started) }

// stop freezes the registry early, so that the streams which close later withdraw nothing.
func (a *agent) stop(farewell swim.Status) {
	a.groups.Stop() // while acks can still come in, and notes go out
	if farewell == swim.Restarting {
		a.bridges.Leave(true) // before the notice, or it would use up the time that peers wait
	}
	if farewell == swim.Restarting && systemd.CanHold() {
		// From here on, callers wait in systemd's sockets for the next run.
		a.listeners.closeAPI()
		time.Sleep(acceptedGrace)
	}
	a.registry.Close()
	if farewell == swim.Restarting {
		systemd.Stopping("Restarting")
		if err := a.registry.HandOver(); err != nil {
			a.log.Warn("health and held instances will not outlive this restart", "err", err)
		}
	} else {
		systemd.Stopping("Leaving the cluster")
	}
	a.stopSyncing()
	a.Stop(farewell)
	ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	a.http.Shutdown(ctx)
	if farewell != swim.Restarting {
		a.bridges.Leave(false)
	}
	a.stopDNS()
	a.release()
}

// release closes whatever open got as far as opening. The data folder's lock
// goes last: whoever takes it next finds the ports free.
func (a *agent) release() {
	if a.Driver != nil {
		a.Close()
	}
	a.bridges.Close()
	a.listeners.close()
	if a.eventLog != nil {
		a.eventLog.Close()
	}
	if a.store != nil {
		a.store.Close()
	}
}
