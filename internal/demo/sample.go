package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/display"
)

// sample is an HTTP service that says who it is.
type sample struct {
	service string
	port    uint16
	server  *http.Server
}

func startSample(service, member string) (*sample, error) {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, fmt.Errorf("cannot start a sample service: %w", err)
	}
	server := &http.Server{ReadHeaderTimeout: patience, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "Hello from %s on %s\n", service, member)
	})}
	go server.Serve(l) //nolint:errcheck // it ends when it is closed
	return &sample{service, l.Addr().(*net.TCPAddr).AddrPort().Port(), server}, nil
}

// callService does what any client would: it looks up SRV records in a DNS
// server, resolves their targets there, and calls each of them.
func callService(ctx context.Context, dnsServer, name string) (display.Table, error) {
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, dnsServer)
	}}
	_, records, err := resolver.LookupSRV(ctx, "", "", name)
	if err != nil {
		return nil, err
	}
	web := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{
		DialContext: (&net.Dialer{Resolver: resolver}).DialContext, DisableKeepAlives: true,
	}}
	var t display.Table
	for _, srv := range records {
		target := net.JoinHostPort(srv.Target, strconv.Itoa(int(srv.Port)))
		t.Add("", target, "->", greeting(web, target))
	}
	return t, nil
}

func greeting(web *http.Client, target string) string {
	resp, err := web.Get("http://" + target)
	if err != nil {
		return "no answer"
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 100))
	return strings.TrimSpace(string(text))
}
