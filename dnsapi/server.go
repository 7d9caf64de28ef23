package dnsapi

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/swimd/swimd/internal/catalog"
)

// Server answers DNS queries from a catalog.
type Server struct {
	catalog *catalog.Catalog
	zone    atomic.Pointer[zone]
	replies [flagsRcode + 1]atomic.Uint64 // by response code
}

// New returns a server that has no sockets yet.
func New(c *catalog.Catalog, cfg Config) (*Server, error) {
	s := &Server{catalog: c}
	if err := s.Configure(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Configure replaces the settings, even while serving. After an error the old ones stay.
func (s *Server) Configure(cfg Config) error {
	domain, err := Domain(cfg.Domain)
	if err != nil {
		return err
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	s.zone.Store(&zone{Config: cfg, catalog: s.catalog, apex: domain + "."})
	return nil
}

// Replies returns how many replies have had this response code, which is one of those that fit in a header.
func (s *Server) Replies(rcode int) uint64 { return s.replies[rcode].Load() }

func (s *Server) count(reply []byte) { s.replies[wire.Uint16(reply[flagsAt:])&flagsRcode].Add(1) }

// Serve answers on both sockets until ctx ends, which is no error, or one of
// them fails. It closes them, and every connection, before it returns.
func (s *Server) Serve(ctx context.Context, udp *net.UDPConn, tcp net.Listener) error {
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serveUDP(udp) })
	group.Go(func() error { return s.serveTCP(serving, tcp) })
	<-serving.Done()
	// Only reading stops at first, so that every query taken from the socket gets its reply.
	_ = udp.SetReadDeadline(time.Now())
	defer udp.Close()
	tcp.Close()
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
