package agent

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/unixsock"
)

// portTries bounds the search for a port that is free for both TCP and UDP.
const portTries = 20

// listeners are the sockets of the API and of DNS. One that is off is nil.
type listeners struct {
	socket, http, dnsTCP net.Listener
	dnsUDP               *net.UDPConn
}

func (l *listeners) open(cfg *config.Config) (err error) {
	if !cfg.HTTP.Off {
		if l.http, err = net.Listen("tcp", cfg.HTTP.String()); err != nil {
			return listenError("HTTP", cfg.HTTP.String(), "--http", err)
		}
	}
	if !cfg.DNS.Off {
		if err = l.openDNS(cfg.DNS); err != nil {
			return listenError("DNS", cfg.DNS.String(), "--dns", err)
		}
	}
	if l.socket, err = unixsock.Listen(string(cfg.Socket)); err != nil {
		return listenError("the API", string(cfg.Socket), "--socket", err)
	}
	return nil
}

func (l *listeners) openDNS(at config.Listen) (err error) {
	for range portTries {
		if l.dnsTCP, err = net.Listen("tcp", at.String()); err != nil {
			return err
		}
		if l.dnsUDP, err = net.ListenUDP("udp", (*net.UDPAddr)(l.dnsTCP.Addr().(*net.TCPAddr))); err == nil || at.Addr.Port() != 0 {
			return err
		}
		l.dnsTCP.Close()
	}
	return err
}

func (l *listeners) close() {
	for _, socket := range []io.Closer{l.socket, l.http, l.dnsTCP} {
		if socket != nil {
			socket.Close()
		}
	}
	if l.dnsUDP != nil {
		l.dnsUDP.Close()
	}
}

func listenError(what, address, flag string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // the rest repeats the address
	}
	remedy := "choose another with " + flag
	if errors.Is(err, syscall.EADDRINUSE) {
		remedy = "stop the program that has it, or " + remedy
	}
	return fmt.Errorf("cannot serve %s on %s: %w; %s", what, address, err, remedy)
}
