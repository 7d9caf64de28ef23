// Package unixsock listens on and dials Unix sockets, at paths of any length.
// It knows nothing of what is said over them.
package unixsock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const mode = 0o660

// Listen makes a socket that its owner and group may use, in place of one that
// a dead process left behind. Closing the listener removes the socket.
func Listen(path string) (*Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	// Linux gives the file the socket's mode less the umask, so it is never open to others.
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), mode) })
	}}
	bound, err := withShortPath(path, func(short string) (net.Listener, error) {
		return config.Listen(context.Background(), "unix", short)
	})
	if err != nil {
		return nil, err
	}
	l := &Listener{UnixListener: bound.(*net.UnixListener), path: path}
	l.SetUnlinkOnClose(false) // the short path may mean another file by then
	if err := os.Chmod(path, mode); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Dial connects to a socket.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return withShortPath(path, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
}

// Listener is a listening socket and its file.
type Listener struct {
	*net.UnixListener
	path    string
	removed sync.Once // later, the path may be another process's
}

// Inherit takes a socket that another process made, whose file is left to that process.
func Inherit(socket *net.UnixListener) *Listener {
	l := &Listener{UnixListener: socket, path: socket.Addr().String()}
	l.KeepFile()
	return l
}

// Path returns the socket's file.
func (l *Listener) Path() string { return l.path }

// KeepFile makes Close leave the file, for a socket that another process holds too.
func (l *Listener) KeepFile() { l.removed.Do(func() {}) }

// Close closes the socket, and removes its file.
func (l *Listener) Close() error {
	l.removed.Do(func() { os.Remove(l.path) })
	return l.UnixListener.Close()
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return errors.New("a file that is not a socket is in the way")
	}
	conn, err := Dial(context.Background(), path)
	if err == nil {
		conn.Close()
		return errors.New("another process is listening on it")
	}
	if !errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return os.Remove(path)
}

// withShortPath reaches a path too long for a socket address through a descriptor of its folder.
func withShortPath[T any](path string, use func(short string) (T, error)) (none T, _ error) {
	if len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
