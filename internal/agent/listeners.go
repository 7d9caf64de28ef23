package agent

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"

	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/transport"
	"github.com/swimd/swimd/internal/unixsock"
	"github.com/swimd/swimd/systemd"
)

// listeners are the sockets of the API and of DNS. One that is off is nil.
//
// systemd never gets the gossip sockets: it would accept connections for an
// agent that is dead, which would then look merely stalled.
type listeners struct {
	socket *unixsock.Listener
	http   *net.TCPListener
	dnsUDP *net.UDPConn
	dnsTCP *net.TCPListener
	log    *slog.Logger
}

// labels name what systemd holds after the setting, so that a changed setting gets a new socket.
func labels(cfg *config.Config) (api, http, dns string) {
	return fmt.Sprint("api ", cfg.Socket), fmt.Sprint("http ", cfg.HTTP, cfg.HTTP.Off), fmt.Sprint("dns ", cfg.DNS, cfg.DNS.Off)
}

// inherit takes over the sockets that systemd passed. Those of a socket unit override the settings.
func (l *listeners) inherit(cfg *config.Config) error {
	api, http, dns := labels(cfg)
	activated, held := systemd.Passed(api, http, dns)
	if err := l.adopt(activated, true); err != nil {
		return fmt.Errorf("cannot use the sockets that systemd passed: %w; pass at most a Unix socket, a TCP one for HTTP, and UDP and TCP on one address for DNS", err)
	}
	if l.dnsUDP != nil && l.dnsUDP.LocalAddr().(*net.UDPAddr).AddrPort().Port() == cfg.Bind.Addr.Port() {
		return errors.New("systemd passed the gossip port: take it out of the socket unit, since a dead agent would look stalled")
	}
	if _, err := os.Stat(string(cfg.Socket)); err != nil {
		closeFiles(held[api]) // nobody can reach a socket whose file has gone
		delete(held, api)
	}
	for _, files := range held {
		if err := l.adopt(files, false); err != nil {
			return fmt.Errorf("cannot use the sockets that systemd held: %w; stop the unit and start it again", err)
		}
	}
	return nil
}

// adopt tells sockets apart by kind and address, so a socket unit need not name them.
// One whose place is taken is an error if strict, and is otherwise closed.
func (l *listeners) adopt(files []*os.File, strict bool) error {
	defer closeFiles(files)
	var streams []net.Listener
	var dnsAddr string
	var surplus []io.Closer
	for _, file := range files {
		if packets, _ := net.FilePacketConn(file); packets != nil {
			if udp, isUDP := packets.(*net.UDPConn); isUDP {
				dnsAddr, surplus = udp.LocalAddr().String(), place(&l.dnsUDP, udp, surplus)
				continue
			}
			packets.Close()
		}
		stream, err := net.FileListener(file)
		if err != nil {
			return err
		}
		streams = append(streams, stream)
	}
	for _, stream := range streams {
		switch tcp, isTCP := stream.(*net.TCPListener); {
		case !isTCP:
			surplus = place(&l.socket, unixsock.Inherit(stream.(*net.UnixListener)), surplus)
		case tcp.Addr().String() == dnsAddr:
			surplus = place(&l.dnsTCP, tcp, surplus)
		default:
			surplus = place(&l.http, tcp, surplus)
		}
	}
	for _, socket := range surplus {
		socket.Close()
	}
	if strict && len(surplus) > 0 || (l.dnsUDP == nil) != (l.dnsTCP == nil) {
		return errors.New("one is missing or left over")
	}
	return nil
}

// place fills an empty slot, and else adds the socket to the surplus.
func place[S interface {
	comparable
	io.Closer
}](slot *S, socket S, surplus []io.Closer) []io.Closer {
	if *slot != *new(S) {
		return append(surplus, socket)
	}
	*slot = socket
	return surplus
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (l *listeners) openSocket(cfg *config.Config) (err error) {
	if l.socket != nil {
		return nil
	}
	if l.socket, err = unixsock.Listen(string(cfg.Socket)); err != nil {
		return listenError("the API", string(cfg.Socket), "--socket", err)
	}
	if label, _, _ := labels(cfg); l.hold(label, l.socket) {
		l.socket.KeepFile()
	}
	return nil
}

// openPorts binds what is not bound yet, so it can be tried again.
func (l *listeners) openPorts(cfg *config.Config) (err error) {
	_, http, dns := labels(cfg)
	if !cfg.HTTP.Off && l.http == nil {
		if l.http, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(cfg.HTTP.Addr)); err != nil {
			return listenError("HTTP", cfg.HTTP.String(), "--http", err)
		}
		l.hold(http, l.http)
	}
	if !cfg.DNS.Off && l.dnsUDP == nil {
		if l.dnsUDP, l.dnsTCP, err = transport.ListenBoth(cfg.DNS.Addr); err != nil {
			return listenError("DNS", cfg.DNS.String(), "--dns", err)
		}
		l.hold(dns, l.dnsUDP, l.dnsTCP)
	}
	return nil
}

// hold reports whether systemd now has the sockets too.
func (l *listeners) hold(label string, sockets ...syscall.Conn) bool {
	if !systemd.CanHold() {
		return false
	}
	err := systemd.Hold(label, sockets...)
	if err != nil {
		l.log.Warn("systemd did not take a socket, so a restart will refuse its callers for a moment", "err", err)
	}
	return err == nil
}

func (l *listeners) closeAPI() {
	if l.socket != nil {
		l.socket.Close()
	}
	if l.http != nil {
		l.http.Close()
	}
}

func (l *listeners) close() {
	l.closeAPI()
	if l.dnsUDP != nil {
		l.dnsUDP.Close()
	}
	if l.dnsTCP != nil {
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
