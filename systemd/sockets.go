package systemd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
)

const (
	heldPrefix = "held-"
	// barrierPatience bounds the wait for systemd to close the sockets that it was told to.
	barrierPatience = 2 * time.Second
)

// Passed returns the sockets that systemd gave this process: those of a socket
// unit, and those that it held for the last run under one of these labels.
// Any other that it held is closed, so its port is free when Passed returns.
func Passed(labels ...string) (activated []*os.File, held map[string][]*os.File) {
	held = map[string][]*os.File{}
	labelOf := map[string]string{}
	for _, label := range labels {
		labelOf[heldName(label)] = label
	}
	for _, file := range activation.Files(true) {
		if label, wanted := labelOf[file.Name()]; wanted {
			held[label] = append(held[label], file)
		} else if strings.HasPrefix(file.Name(), heldPrefix) {
			file.Close()
			drop(file.Name())
		} else {
			activated = append(activated, file)
		}
	}
	return activated, held
}

// CanHold reports whether the unit has a file descriptor store.
func CanHold() bool { return os.Getenv("FDSTORE") != "" && os.Getenv("FDSTORE") != "0" }

// Hold has systemd keep sockets open until the unit stops, so that what
// arrives during a restart waits for the next run. It replaces those under that label.
func Hold(label string, sockets ...syscall.Conn) error {
	drop(heldName(label))
	for _, socket := range sockets {
		if err := sendWith("FDSTORE=1\nFDNAME="+heldName(label), socket); err != nil {
			return err
		}
	}
	return nil
}

// heldName fits any label into the few characters that a descriptor's name may have.
func heldName(label string) string {
	return fmt.Sprintf("%s%.8x", heldPrefix, sha256.Sum256([]byte(label)))
}

// drop returns once systemd has closed what it holds under a name. If that fails, binding says so.
func drop(name string) {
	send("FDSTOREREMOVE=1\nFDNAME=" + name)
	done, barrier, err := os.Pipe()
	if err != nil {
		return
	}
	defer done.Close()
	// systemd closes its copy of the pipe when it has dealt with every earlier notice.
	if errors.Join(sendWith("BARRIER=1", barrier), barrier.Close(), done.SetReadDeadline(time.Now().Add(barrierPatience))) == nil {
		_, _ = io.Copy(io.Discard, done)
	}
}

// sendWith sends a notice with a descriptor, which go-systemd cannot.
func sendWith(notice string, descriptor syscall.Conn) error {
	manager, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	if err != nil {
		return err
	}
	defer manager.Close()
	to, err1 := manager.(*net.UnixConn).SyscallConn()
	from, err2 := descriptor.SyscallConn()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	// Package net refuses a message with rights on a connected datagram socket.
	err1 = from.Control(func(fd uintptr) {
		err2 = to.Write(func(socket uintptr) bool {
			err = syscall.Sendmsg(int(socket), []byte(notice), syscall.UnixRights(int(fd)), nil, 0)
			return !errors.Is(err, syscall.EAGAIN)
		})
	})
	return errors.Join(err, err1, err2)
}
