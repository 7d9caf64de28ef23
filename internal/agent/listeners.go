package agent

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/internal/unixsock"
)

// listeners are the sockets of the API and of DNS. One that is off is nil.
type listeners struct {
	socket, http net.Listener
	dnsUDP       *net.UDPConn
	dnsTCP       *net.TCPListener
}

func (l *listeners) open(cfg *config.Config) (err error) {
	if !cfg.HTTP.Off {
		if l.http, err = net.Listen("tcp", cfg.HTTP.String()); err != nil {
			return listenError("HTTP", cfg.HTTP.String(), "--http", err)
		}
	}
	if !cfg.DNS.Off {
		if l.dnsUDP, l.dnsTCP, err = transport.ListenBoth(cfg.DNS.Addr); err != nil {
			return listenError("DNS", cfg.DNS.String(), "--dns", err)
		}
	}
	if l.socket, err = unixsock.Listen(string(cfg.Socket)); err != nil {
		return listenError("the API", string(cfg.Socket), "--socket", err)
	}
	return nil
}

func (l *listeners) close() {
	for _, socket := range []io.Closer{l.socket, l.http} {
		if socket != nil {
			socket.Close()
		}
	}
	if l.dnsUDP != nil {
		l.dnsUDP.Close()
		l.dnsTCP.Close()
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
