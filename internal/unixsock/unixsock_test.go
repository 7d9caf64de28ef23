package unixsock

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASocketWorksAtAnyDepthAndIsRemovedOnClose(t *testing.T) {
	for _, folder := range []string{"run", strings.Repeat("deep/", 40)} {
		path := filepath.Join(t.TempDir(), folder, "api.sock")
		l, err := Listen(path)
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o660 {
			t.Errorf("got %v, %v", info, err)
		}
		conn, err := Dial(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		l.Close()
		if _, err := os.Stat(path); err == nil {
			t.Error("the socket is still there")
		}
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: "api.sock"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Listen("api.sock"); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("over a live socket: %v", err)
	}
	other.SetUnlinkOnClose(false)
	other.Close()
	l, err := Listen("api.sock")
	if err != nil {
		t.Fatalf("over a stale socket: %v", err)
	}
	l.Close()

	if err := os.WriteFile("notes", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen("notes"); err == nil || !strings.Contains(err.Error(), "not a socket") {
		t.Errorf("over a file: %v", err)
	}
}
