package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/swimd/swimd/httpapi/api"
)

const second = api.Duration(time.Second)

var loopback = netip.MustParseAddr("127.0.0.1")

// scripted polls a probe of the test's own. It is for a synctest bubble.
func scripted(t *testing.T, check api.Check, from Status, run probe) *Monitor {
	m := &Monitor{check: check, changed: func() {}, status: from}
	m.ctx, m.cancel = context.WithCancel(t.Context())
	go m.poll(run)
	synctest.Wait()
	return m
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestThresholdsHideABlip(t *testing.T) {
	for _, c := range []struct {
		name          string
		from          Status
		results, want string
	}{
		{"the first pass decides", Status{}, "+", "+"},
		{"falling takes three in a row", Status{}, "+--+---", "++++++-"},
		{"rising takes two in a row", Status{}, "-+-++", "----+"},
		{"an inherited verdict is defended", Status{Healthy: true}, "---", "++-"},
	} {
		synctest.Test(t, func(t *testing.T) {
			runs := 0
			m := scripted(t, api.Check{Interval: second, Timeout: second, Rise: 2, Fall: 3}, c.from, func(context.Context) (string, error) {
				if runs++; c.results[runs-1] == '-' {
					return "", errors.New("down")
				}
				return "", nil
			})
			for i := range c.want {
				if i > 0 {
					pass(time.Second)
				}
				if got := m.Status().Healthy; got != (c.want[i] == '+') {
					t.Errorf("%s: healthy is %v after %s", c.name, got, c.results[:i+1])
				}
			}
		})
	}
}

func TestAHangingCheckTimesOutAndNeverOverlaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		starts := make(chan struct{}, 100)
		m := scripted(t, api.Check{Interval: second, Timeout: 4 * second, Fall: 1}, Status{Healthy: true}, func(ctx context.Context) (string, error) {
			starts <- struct{}{}
			<-ctx.Done()
			return "", ctx.Err()
		})
		pass(9 * time.Second)
		if status := m.Status(); len(starts) != 2 || status.Healthy || status.Output != "timed out after 4s" {
			t.Errorf("%d runs, status %+v", len(starts), status)
		}
	})
}

func TestAStoppedCheckKeepsItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := scripted(t, api.Check{Interval: second, Timeout: second, Fall: 1}, Status{Healthy: true}, func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		m.Stop()
		if synctest.Wait(); !m.Status().Healthy {
			t.Error("the interrupted run counted as a failure")
		}
	})
}

func TestAPortThatIsNotOpenYetIsRetriedQuicklyButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check, opens := api.Check{Interval: 10 * second, Timeout: second, Rise: 1}, time.Now().Add(time.Second)
		m := scripted(t, check, Status{}, func(context.Context) (string, error) {
			if time.Now().Before(opens) {
				return "", syscall.ECONNREFUSED
			}
			return "", nil
		})
		if pass(1200 * time.Millisecond); !m.Status().Healthy {
			t.Error("the open port was not noticed")
		}

		runs := make(chan struct{}, 1000)
		scripted(t, check, Status{}, func(context.Context) (string, error) {
			runs <- struct{}{}
			return "", syscall.ECONNREFUSED
		})
		pass(10 * time.Minute)
		before := len(runs)
		if pass(time.Minute); len(runs)-before != 6 {
			t.Errorf("%d runs a minute, at an interval of 10s", len(runs)-before)
		}
	})
}

func TestATTLNeedsHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changes := make(chan struct{}, 10)
		m := new(Checker).Start(api.Check{TTL: 10 * second}, Target{}, Status{}, func() { changes <- struct{}{} })
		defer m.Stop()
		if m.Status().Healthy {
			t.Error("healthy before any heartbeat")
		}
		for range 3 {
			m.Heartbeat("fine")
			pass(9 * time.Second)
		}
		if status := m.Status(); !status.Healthy || status.Output != "fine" || len(changes) != 1 {
			t.Errorf("with heartbeats: %+v, %d changes", status, len(changes))
		}
		if pass(time.Second); m.Status().Healthy || len(changes) != 2 {
			t.Errorf("without: %+v, %d changes", m.Status(), len(changes))
		}
	})
}

// firstVerdict runs a check once.
func firstVerdict(t *testing.T, check api.Check, target Target) Status {
	t.Helper()
	check, err := Normalize(check)
	if err != nil {
		t.Fatal(err)
	}
	m := &Monitor{check: check, ctx: t.Context()}
	output, err := m.runOnce(newProbe(check, target))
	m.record(err == nil, output)
	return m.status
}

func TestEachKindOfProbe(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/ok":
			fmt.Fprint(w, "all well")
		case "/moved":
			http.Redirect(w, r, "/broken", http.StatusFound)
		case "/flood":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("é", 1000))
			}
		default:
			http.Error(w, "no database", http.StatusServiceUnavailable)
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	port := plain.Listener.Addr().(*net.TCPAddr).Port
	target := Target{Addrs: []netip.Addr{netip.IPv6Loopback(), loopback}, Port: port}

	for _, c := range []struct {
		check   api.Check
		healthy bool
		output  string
	}{
		{api.Check{HTTP: plain.URL + "/ok"}, true, "200 OK\nall well"},
		{api.Check{HTTP: "/ok"}, true, "all well"},
		{api.Check{HTTP: "/moved"}, true, "302"},
		{api.Check{HTTP: "/broken"}, false, "503 Service Unavailable\nno database"},
		{api.Check{HTTP: "/flood"}, true, "éé"},
		{api.Check{HTTP: secure.URL + "/ok"}, false, "certificate"},
		{api.Check{HTTP: secure.URL + "/ok", TLSSkipVerify: true}, true, "all well"},
		{api.Check{TCP: plain.Listener.Addr().String()}, true, "connected"},
		{api.Check{TCP: fmt.Sprintf(":%d", port)}, true, "connected"},
		{api.Check{TCP: fmt.Sprintf("[::1]:%d", port)}, false, "dial tcp"},
		{api.Check{Command: []string{"echo", "$HOME; fine"}}, true, "$HOME; fine"},
		{api.Check{Command: []string{"sh", "-c", "echo sick >&2; exit 2"}}, false, "exit status 2\nsick"},
		{api.Check{Command: []string{"sh", "-c", "yes | head -c 1000000"}}, true, "y\ny"},
		{api.Check{Command: []string{"/no/such/program"}}, false, "no such file"},
	} {
		c.check.Timeout = 30 * second
		status := firstVerdict(t, c.check, target)
		if status.Healthy != c.healthy || !strings.Contains(status.Output, c.output) || len(status.Output) > maxOutput || !utf8.ValidString(status.Output) {
			t.Errorf("%+v: healthy %v, %d bytes of output: %.100q", c.check, status.Healthy, len(status.Output), status.Output)
		}
	}
}

func TestACommandLeavesNoProcessBehind(t *testing.T) {
	for name, ending := range map[string]string{"when it is cut short": "wait", "when it exits first": "exit 0"} {
		t.Run(name, func(t *testing.T) {
			// The child holds a pipe open for as long as it lives.
			pipe := filepath.Join(t.TempDir(), "pipe")
			if err := syscall.Mkfifo(pipe, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error)
			go func() {
				_, err := commandProbe([]string{"sh", "-c", `exec 3>"$0"; sleep 100 & echo >&3; ` + ending, pipe})(ctx)
				result <- err
			}()
			file, err := os.Open(pipe)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			_ = file.SetReadDeadline(time.Now().Add(30 * time.Second))
			if _, err := file.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if ending == "wait" {
				cancel()
			}
			if _, err := file.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("the child lives on: %v", err)
			}
			if err := <-result; (err == nil) != (ending == "exit 0") {
				t.Errorf("the result is %v", err)
			}
		})
	}
}

func TestAUnitStaysHealthyOnlyBrieflyWithoutABus(t *testing.T) {
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path="+filepath.Join(t.TempDir(), "bus"))
	synctest.Test(t, func(t *testing.T) {
		var checker Checker
		defer checker.Close()
		m := checker.Start(api.Check{Unit: "web.service"}, Target{}, Status{Healthy: true}, func() {})
		defer m.Stop()
		for _, healthy := range []bool{true, false} {
			pass(busGrace - time.Second)
			if status := m.Status(); status.Healthy != healthy || !strings.Contains(status.Output, "cannot ask systemd about web.service") {
				t.Errorf("got %+v, want healthy to be %v", status, healthy)
			}
		}
	})
}

func TestABadCheckIsRefusedWithItsCause(t *testing.T) {
	for want, check := range map[string]api.Check{
		"has 0":                      {Interval: second},
		"has 2":                      {TCP: ":80", HTTP: "/"},
		`"localhost:80/x" over http`: {HTTP: "localhost:80/x"},
		`:99999/" over http`:         {HTTP: "http://localhost:99999/"},
		`"8080" over tcp`:            {TCP: "8080"},
		"not the name of a systemd":  {Unit: "my unit"},
		"interval of 10ns":           {TCP: ":80", Interval: 10},
		"ttl of -1s":                 {TTL: -second},
		"rise and fall":              {TCP: ":80", Fall: -1},
		"the limit is 2048":          {HTTP: "/" + strings.Repeat("a", 3000)},
		"start with the program":     {Command: []string{""}},
	} {
		if _, err := Normalize(check); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAUnitWithoutASuffixIsAService(t *testing.T) {
	for name, want := range map[string]string{"nginx": "nginx.service", "php8.2-fpm": "php8.2-fpm.service", "a@b.socket": "a@b.socket"} {
		if check, err := Normalize(api.Check{Unit: name}); err != nil || check.Unit != want {
			t.Errorf("%s: got %q, %v", name, check.Unit, err)
		}
	}
}
