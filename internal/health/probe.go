package health

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/tether"
)

// maxOutput bounds what is kept of a check's output, in bytes.
const maxOutput = 4096

// Target is where an instance listens, for checks that name no host.
type Target struct {
	// Addrs are tried in order, and one that accepts is enough.
	Addrs []netip.Addr
	Port  int
}

// probe is one run of a check. It passes if the error is nil, and returns soon after ctx ends.
type probe func(ctx context.Context) (output string, err error)

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func newProbe(check api.Check, target Target) probe {
	anywhere := new(net.Dialer).DialContext
	switch {
	case strings.HasPrefix(check.HTTP, "/"):
		return httpProbe("http://localhost:"+strconv.Itoa(target.Port)+check.HTTP, target.dial, check.TLSSkipVerify)
	case check.HTTP != "":
		return httpProbe(check.HTTP, anywhere, check.TLSSkipVerify)
	case strings.HasPrefix(check.TCP, ":"):
		return tcpProbe(check.TCP, target.dial)
	case check.TCP != "":
		return tcpProbe(check.TCP, anywhere)
	default:
		return commandProbe(check.Command)
	}
}

// dial connects to the instance, at the port of address.
func (t Target) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	_, port, err := net.SplitHostPort(address)
	for _, addr := range t.Addrs {
		if conn, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(addr.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

func tcpProbe(address string, dial dialer) probe {
	return func(ctx context.Context) (string, error) {
		conn, err := dial(ctx, "tcp", address)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		return "connected to " + conn.RemoteAddr().String(), nil
	}
}

// httpProbe follows no redirect and uses no proxy, since either would judge another server.
func httpProbe(url string, dial dialer, skipVerify bool) probe {
	client := http.Client{
		Transport: &http.Transport{
			DialContext:            dial,
			DisableKeepAlives:      true, // a kept connection says nothing of the listener
			MaxResponseHeaderBytes: 64 << 10,
			TLSClientConfig:        &tls.Config{InsecureSkipVerify: skipVerify},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func(ctx context.Context) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return "", err
		}
		request.Header.Set("User-Agent", "swimd-check")
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxOutput))
		if response.StatusCode >= http.StatusBadRequest {
			return string(body), errors.New(response.Status)
		}
		return response.Status + "\n" + string(body), err
	}
}

// commandProbe runs a command in a process group of its own, and leaves none of the group behind.
func commandProbe(command []string) probe {
	return func(ctx context.Context) (string, error) {
		var output cappedWriter
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdout, cmd.Stderr = &output, &output
		cmd.SysProcAttr = tether.GroupAttr()
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		cmd.WaitDelay = 200 * time.Millisecond // for a child that keeps the output open
		if err := cmd.Start(); err != nil {
			return "", err
		}
		err := cmd.Wait()
		_ = cmd.Cancel() // the group is usually empty by now
		if errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		return string(output), err
	}
}

// cappedWriter keeps the start of what it is given, and never blocks the writer.
type cappedWriter []byte

func (w *cappedWriter) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), maxOutput-len(*w))]...)
	return len(p), nil
}

func capText(text string) string {
	return strings.Clone(strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), maxOutput)], "?")))
}
