package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync"
	"syscall"

	"github.com/swimd/swimd/internal/unixsock"
)

// sockets are the places where an agent may be listening.
type sockets struct {
	mu    sync.Mutex
	paths []string
}

func (s *sockets) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := fmt.Errorf("none is listening on %s: start one with `swimd agent`, or name its socket", strings.Join(s.paths, " or "))
	for _, path := range s.paths {
		conn, err := unixsock.Dial(ctx, path)
		switch {
		case err == nil:
			s.paths = []string{path} // a restart must not hand the caller to another agent
			return conn, nil
		case errors.Is(err, fs.ErrPermission):
			failure = fmt.Errorf("%s: %w: run as root, or as a user in the socket's group", path, fs.ErrPermission)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED):
			failure = err
		}
	}
	return nil, failure
}
