package dnsapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/internal/wait"
)

const (
	maxConnections = 256
	// exchangeTimeout covers the wait for a query and the sending of its reply.
	exchangeTimeout = 30 * time.Second
	// closeGrace lets a client that connected just before a stop have its answer.
	closeGrace = 250 * time.Millisecond
	// acceptPause lets a shortage of file descriptors pass.
	acceptPause = 100 * time.Millisecond
)

func (s *Server) serveTCP(ctx context.Context, listener net.Listener) error {
	var open connections
	var serving sync.WaitGroup
	defer func() {
		closeAll := time.AfterFunc(closeGrace, func() { open.closeDownTo(0) })
		serving.Wait()
		closeAll.Stop()
	}()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return fmt.Errorf("accept DNS connections on %s: %w", listener.Addr(), err)
		}
		if err != nil {
			if err := wait.For(ctx, acceptPause); err != nil {
				return err
			}
			continue
		}
		client, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // an invalid one is not allowed
		if !s.zone.Load().allows(client.Addr()) {
			conn.Close()
			continue
		}
		open.closeDownTo(maxConnections - 1)
		place := open.add(conn)
		serving.Go(func() {
			defer open.close(place)
			s.serveConnection(conn, client.Addr(), func() { open.used(place) })
		})
	}
}

// serveConnection answers queries in turn until the client closes, stalls or
// sends something else.
func (s *Server) serveConnection(conn net.Conn, client netip.Addr, used func()) {
	framed := dns.Conn{Conn: conn}
	r := s.newResponder(true)
	query := make([]byte, maxQuerySize)
	var reply []byte
	for conn.SetDeadline(time.Now().Add(exchangeTimeout)) == nil {
		n, err := framed.Read(query)
		if err != nil {
			return
		}
		used()
		if reply = r.respond(reply, query[:n], client); len(reply) == 0 {
			return
		}
		s.count(reply)
		if _, err := framed.Write(reply); err != nil {
			return
		}
	}
}
