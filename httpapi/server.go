// Package httpapi owns the agent's HTTP routes, its feed streams, and the rules
// for who may call them.
//
// It reads snapshots of the catalog and the feed, and writes through the registry.
// It opens no listener, and no request waits on another or holds up the protocol.
// routes.go lists every route; docs/api.md is the reference.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/groups"
	"github.com/swimd/swimd/internal/kv"
	"github.com/swimd/swimd/internal/registry"
)

// writeTimeout is how long a caller may leave an answer, or one frame of a stream, unread.
const writeTimeout = 30 * time.Second

// Agent is what the routes need of the running agent.
type Agent interface {
	// Status describes the agent. The server fills in Ready and the fields after it.
	Status() api.Self
	// Join contacts the seeds now, and returns nil once one has been joined.
	Join(ctx context.Context, seeds []string) error
	// Leave asks the agent to leave the cluster and exit. It does not wait.
	Leave()
	// Forget removes a member everywhere, or returns swim.ErrUnknownMember or swim.ErrMemberLive.
	Forget(name string) error
	// RTT is the last measured round trip to a member, or 0.
	RTT(name string) time.Duration
}

// Config holds what a Server reads and writes.
type Config struct {
	Agent     Agent
	Operator  Operator
	Metrics   http.Handler
	Catalog   *catalog.Catalog
	Feed      *feed.Feed
	Events    *feed.Events
	Publisher Publisher
	Values    *kv.Store
	Groups    *groups.Groups
	Registry  *registry.Registry
	Access    Access
	// TLS, if set, is served on TCP listeners.
	TLS *tls.Config
	Log *slog.Logger
}

// Server answers HTTP on any number of listeners.
type Server struct {
	cfg    Config
	access atomic.Pointer[Access]
	http   *http.Server
	conns  connections
	// unread is the large answers under way, and unfinished the large headers.
	unread, unfinished *stalls
	bodies             bodyCache
	// uploads counts the bytes of the large bodies under way.
	uploads atomic.Int64
	// stopping ends with Shutdown, and every request's context with it.
	stopping context.Context
	stop     context.CancelFunc
}

// New returns a server that listens nowhere yet.
func New(cfg Config) *Server {
	s := &Server{cfg: cfg, conns: connections{limit: connectionLimit()}, unread: newStalls(maxUnread, sparedAnswers), unfinished: newStalls(maxUnfinished, 1)}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.SetAccess(cfg.Access)
	s.http = &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return s.stopping },
		ConnContext:       s.conns.open,
		ConnState:         s.conns.track,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		// Mostly failed TLS handshakes, which any port scanner can cause.
		ErrorLog: slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),
	}
	return s
}

// SetAccess replaces the access rules, for requests from now on.
func (s *Server) SetAccess(access Access) { s.access.Store(&access) }

// Serve answers on a Unix or TCP listener until Shutdown, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	secured := s.cfg.TLS != nil && !isUnix(l.Addr())
	l = meteredListener{l, s.unfinished, secured}
	if secured {
		l = tls.NewListener(l, s.cfg.TLS)
	}
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP on %s: %w", l.Addr(), err)
	}
	return nil
}

// Shutdown closes the listeners, ends streams, and waits for other requests until
// ctx ends. Held instances stay registered, so that their holders can reconnect.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
}

// Unavailable returns a server that answers every request with 503 and a reason.
func Unavailable(reason string) *http.Server {
	return &http.Server{ReadHeaderTimeout: writeTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, problem(http.StatusServiceUnavailable, "%s", reason))
	})}
}
