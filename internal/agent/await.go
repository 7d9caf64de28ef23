package agent

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/swimd/swimd/httpapi"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/systemd"
)

const (
	firstBindPause   = 100 * time.Millisecond
	longestBindPause = 2 * time.Second
)

var errStoppedWaiting = errors.New("stopped while waiting for an address")

// awaitAddress repeats bind for as long as the host lacks the address, as at boot it may.
// Meanwhile systemd and callers on the Unix socket are told why.
func (a *agent) awaitAddress(stops <-chan os.Signal, bind func() error) error {
	err := bind()
	if !lacksAddress(err) {
		return err
	}
	a.log.Warn("waiting for an address, and will keep trying", "err", err)
	status := "Waiting for an address: " + err.Error()
	systemd.Status(status)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go systemd.Watchdog(ctx, func() {})
	defer a.explainOnSocket("the agent is waiting for an address: " + err.Error())()

	ready := time.After(a.untilReady())
	for pause := firstBindPause; lacksAddress(err); pause = min(2*pause, longestBindPause) {
		select {
		case <-stops:
			return errStoppedWaiting
		case <-ready:
			systemd.Ready(status)
		case <-time.After(pause):
			err = bind()
		}
	}
	return err
}

func lacksAddress(err error) bool {
	return errors.Is(err, gossip.ErrNoAddress) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

// explainOnSocket refuses every request with a reason until stop, which leaves the socket open.
func (a *agent) explainOnSocket(reason string) (stop func()) {
	server, ended := httpapi.Unavailable(reason), make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Serve(borrowed{a.listeners.socket.UnixListener}) // it ends by being closed
	}()
	return func() {
		server.Close()
		<-ended
		_ = a.listeners.socket.SetDeadline(time.Time{}) // on a broken socket the real server fails too
	}
}

// borrowed is a listener whose Close only ends the accepting.
type borrowed struct{ *net.UnixListener }

func (b borrowed) Close() error { return b.SetDeadline(time.Now()) }
