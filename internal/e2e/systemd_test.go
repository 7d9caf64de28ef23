//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

const (
	unitConfig = `name = "host"
join = ["10.77.0.1"]
dns = ":7953"
dns_allow = ["10.77.0.0/24"]
http = ":7951"
http_allow = ["10.77.0.0/24"]
[[service]]
name = "web"
port = 8080
check = { unit = "www" }
`
	webUnit = `[Service]
ExecStart=/bin/sleep infinity
ExecReload=/bin/true
`
	localInstances = "curl -s --unix-socket /run/swimd/api.sock localhost/v1/self/services"
	statusLine     = "systemctl show swimd -P StatusText"
	mainPID        = "systemctl show swimd -P MainPID"
)

// installation is the member "host", installed from the .deb, and two agents outside it.
type installation struct {
	machine
	lan *lan
	// typed has the lines of the manual that have been run.
	typed []string

	mu       sync.Mutex
	feed     []api.ItemType // the first outside agent's
	expected []api.ItemType
	marked   int // the feed's length when the instance "mark" last went
}

// The steps share one boot, and each starts from where the last one ended.
func TestThePackageUnderARealSystemd(t *testing.T) {
	old, next := buildPackages(t, "1.0.0"), buildPackages(t, "1.0.1")
	l := newLAN(t, 3)
	l.startNext()
	l.startNext()
	l.awaitAll(l.agents[1], func(m api.MemberReport) bool { return m.Status == api.Alive })
	in := &installation{machine: bootMachine(t, l.Hosts[2]), lan: l}
	in.follow(l.agents[0])
	for pattern, dir := range map[string]string{old + "/*.deb": "/old/", next + "/*.deb": "/next/", next + "/*.tar.gz": "/tar/"} {
		files, _ := filepath.Glob(pattern)
		in.copyIn(files[0], dir+filepath.Base(files[0]))
	}
	// The package needs nothing from Debian's lists, and apt would read them at every call.
	in.run("ln /next/*.deb /NEW.deb; rm -f /var/lib/apt/lists/*_*")
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"the first host makes a key and a cluster", in.foundCluster},
		{"installing starts nothing", in.install},
		{"it waits for its address, and then joins", in.startWithoutNetwork},
		{"it is sandboxed, and logs with fields", in.inspect},
		{"an instance follows its unit", in.checkUnit},
		{"restarts and an upgrade lose no query and change no answer", in.restartUnderLoad},
		{"a changed address is rebound", in.rebind},
		{"a reload is applied whole or not at all", in.reload},
		{"keys rotate inside the sandbox", in.rotateKeys},
		{"resolved sends the domain, and only that", in.resolve},
		{"the watchdog restarts a stuck agent", in.stall},
		{"each verb of systemctl works, and stopping leaves", in.controlUnit},
		{"a socket unit starts it again", in.activate},
		{"a name clash is not retried", in.clash},
		{"removal leaves and keeps the data", in.remove},
		{"a purge keeps the key", in.purge},
		{"another host joins", in.joinCluster},
		{"the tarball installs as the manual says", in.installTarball},
		{"shutting the host down leaves", in.powerOff},
	} {
		start := time.Now()
		step.run()
		t.Logf("%s (%v)", step.name, time.Since(start).Round(time.Millisecond))
	}
	in.checkAllTyped()
	checkPackages(t, next)
}

func (in *installation) follow(a *testbed.Agent) {
	go a.Follow(in.t.Context(), client.FeedFilter{}, func(line api.Line) error { //nolint:errcheck // an early end shows as a missing item
		in.mu.Lock()
		defer in.mu.Unlock()
		if line.Type != api.MemberUpdated {
			in.feed = append(in.feed, line.Type)
		}
		if line.Type == api.ServiceDown && line.Instance.ID == "mark" {
			in.marked = len(in.feed)
		}
		return nil
	}, nil)
	in.expect(api.Snapshot)
}

// expect waits until the feed outside has had just these items since the last call.
func (in *installation) expect(types ...api.ItemType) {
	in.t.Helper()
	in.expected = append(in.expected, types...)
	agenttest.Eventually(in.t, func() error {
		in.mu.Lock()
		defer in.mu.Unlock()
		if !slices.Equal(in.feed, in.expected) {
			return fmt.Errorf("the feed is\n%v, not\n%v", in.feed, in.expected)
		}
		return nil
	})
}

// settle passes over whatever the feed has said, where that depends on timing.
func (in *installation) settle() {
	in.run("swimd register mark --port 1; swimd deregister mark")
	agenttest.Eventually(in.t, func() error {
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.marked <= len(in.expected) {
			return fmt.Errorf("the feed is %v", in.feed)
		}
		in.expected = slices.Clone(in.feed)
		return nil
	})
}

func (in *installation) install() {
	in.enter("/old", "apt install ./swimd_*_amd64.deb")
	in.want("systemctl show swimd -P ActiveState; ls /var/lib/swimd", "^inactive$")
	in.write("/keyring", testbed.Key)
	in.write("/etc/swimd/swimd.toml", unitConfig)
	in.write("/etc/systemd/system/web.service", webUnit)
	in.run("ln -s web.service /etc/systemd/system/www.service") // the check names an alias
	in.run("install -o swimd -g swimd -m 0600 /keyring /var/lib/swimd/; swimd validate; systemd-analyze verify --man=no swimd.service swimd.socket swimd-resolved.service")
}

func (in *installation) startWithoutNetwork() {
	in.want("systemctl -q enable --now swimd; "+statusLine, "^Waiting for an address")
	if status := in.enter("/", "systemctl status swimd"); !strings.Contains(status, "Waiting for an address") {
		in.t.Errorf("the status does not say what it waits for:\n%s", status)
	}
	in.want("fails swimd doctor", "only loopback is up")
	in.plugIn()
	in.wait(statusLine, `^Member host of cluster "default", at 10.77.0.3:7950: 3 alive$`)
	in.expect(api.MemberJoined)
	in.want("stat -c '%a %G' /run/swimd/api.sock; systemctl show swimd -P NRestarts", "^660 swimd\n0$")
	in.want("swimd doctor", `ok +udp in +m0`)
}

func (in *installation) inspect() {
	in.run("systemd-analyze security --threshold 15 swimd")
	in.wait("journalctl -o cat -p info SWIMD_EVENT='agent started' SWIMD_NAME=host", "^agent started name=host")
	in.want("systemctl show swimd -P NFileDescriptorStore; ss -Hlntup sport = 7950 | grep -c systemd || true", "^4\n0$")
}

func (in *installation) checkUnit() {
	in.wait(localInstances, `www.service is inactive`)
	in.run("systemctl start web")
	in.expect(api.ServiceUp)
	in.lan.must(in.Kill("web.service"))
	in.expect(api.ServiceDown)
	in.run("systemctl start web")
	in.expect(api.ServiceUp)

	// Nothing flaps when the unit reloads, or when swimd, systemd or D-Bus restarts.
	in.run("systemctl reload web swimd; systemctl restart swimd; systemctl daemon-reexec")
	in.run("systemctl restart dbus; " + localInstances + " >/before")
	in.wait("systemctl reload web; "+localInstances+" | grep -vxFf /before", `www.service is (active|reloading)`) // read again, over a new connection
	in.run("systemctl stop web")
	in.expect(api.ServiceDown)
	in.run("systemctl start web")
	in.expect(api.ServiceUp)
}

func (in *installation) restartUnderLoad() {
	_, err := in.lan.agents[1].Register(in.t.Context(), "web", api.Registration{Port: 8081})
	in.lan.must(err)
	in.expect(api.ServiceUp)
	in.wait("swimd services web", "m1")

	here, there := in.host.Addr.String(), "127.0.0.1"
	stop := in.load(
		askDNS("udp", here), askDNS("udp", here), askDNS("udp", here), askDNS("tcp", here), askHTTP(here),
		askDNS("udp", there),
	)
	for range 3 {
		in.run("systemctl restart swimd; swimd services web")
	}
	before := in.run(mainPID)
	in.enter("/", "apt install ./NEW.deb")
	in.run("swimd services web")
	if in.run(mainPID) == before {
		in.t.Error("the upgrade did not restart the agent")
	}
	in.t.Logf("%d queries over three restarts and an upgrade", stop())
	in.want("cat /etc/swimd/swimd.toml; systemctl is-enabled swimd", `(?s)^name = "host".*enabled$`)
	// Whatever the restarts had caused would come before this.
	in.run("swimd register mark --port 1; swimd deregister mark")
	in.expect(api.ServiceUp, api.ServiceDown)
}

// load repeats each question from the first outside host until stop. None is ever retried.
func (in *installation) load(questions ...func() error) (stop func() int64) {
	ctx, cancel := context.WithCancel(in.t.Context())
	var askers sync.WaitGroup
	var asked atomic.Int64
	for _, ask := range questions {
		askers.Go(func() {
			for pace := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-pace {
				if err := in.lan.Hosts[0].Do(ask); err != nil {
					in.t.Errorf("a query was lost or wrong: %v", err)
					return
				}
				asked.Add(1)
			}
		})
	}
	stop = func() int64 {
		cancel()
		askers.Wait()
		return asked.Load()
	}
	in.t.Cleanup(func() { stop() })
	return stop
}

func askDNS(network, host string) func() error {
	return func() error {
		question := new(dns.Msg).SetQuestion("_web._tcp.swim.internal.", dns.TypeSRV)
		reply, _, err := (&dns.Client{Net: network, Timeout: agenttest.Patience}).Exchange(question, host+":7953")
		if err == nil && len(reply.Answer) != 2 {
			return fmt.Errorf("%s answers %v", host, reply)
		}
		return err
	}
}

// askHTTP dials for itself, since a Transport would do so on a thread outside the host.
func askHTTP(host string) func() error {
	return func() error {
		conn, err := net.Dial("tcp", host+":7951")
		if err != nil {
			return err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(agenttest.Patience))
		fmt.Fprintf(conn, "%s /v1/services/web HTTP/1.0\r\n\r\n", http.MethodGet)
		answer, err := io.ReadAll(conn)
		if err == nil && strings.Count(string(answer), `"healthy":true`) != 2 {
			return fmt.Errorf("%s answers %q", host, answer)
		}
		return err
	}
}

// rebind moves to an address that overlaps the held one, which systemd must let go of first.
func (in *installation) rebind() {
	in.write("/etc/swimd/conf.d/local.toml", "dns = '127.0.0.1:7953'")
	in.want("swimd reload", "need a restart: dns")
	in.want("systemctl restart swimd; swimd status; systemctl show swimd -P NFileDescriptorStore", `(?s)DNS +127.0.0.1:7953.*\n4$`)
}

func (in *installation) reload() {
	in.write("/etc/swimd/conf.d/job.toml", "[[service]]\nname = 'job'\nport = 1\ncheck.unit = 'job'\n[[service]]\nname = 'bad'\nprot = 2")
	in.run("fails systemctl reload swimd")
	in.want("fails swimd reload; fails swimd validate", `(?s)job.toml:7: unknown key.*job.toml:7: unknown key`)
	in.want("swimd services --local | grep -c job || true", "^0$")
	in.wait(statusLine, "the last reload failed")

	in.run("sed -i '5,$d' /etc/swimd/conf.d/job.toml; systemctl reload swimd")
	in.wait(localInstances, `job.service is inactive \(not-found\)`)
	in.run("systemd-run --unit job sleep infinity")
	in.expect(api.ServiceUp)
	in.write("/etc/swimd/conf.d/job.toml", "[[service]]\nname = 'job'\nport = 1\ncheck.command = 'id -un; ! touch /etc/swimd/x'")
	in.wait("systemctl reload swimd; swimd services --local", `swimd.*Read-only file system`)
	in.run("rm /etc/swimd/conf.d/job.toml; systemctl reload swimd")
	in.expect(api.ServiceDown)
}

func (in *installation) rotateKeys() {
	in.want("swimd keys rotate; swimd keys list; fails cmp -s /keyring /var/lib/swimd/keyring", `SEALING\n\w+ +3/3 +3/3$`)
	in.want("journalctl -o export | grep -acF -f /keyring -f /var/lib/swimd/keyring || true", "^0$")
}

func (in *installation) resolve() {
	var leaked atomic.Bool
	uplink := &dns.Server{Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, question := new(dns.Msg).SetReply(query), query.Question[0]
		if strings.Contains(question.Name, "swim.internal") {
			leaked.Store(true)
		} else if question.Qtype == dns.TypeA {
			reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(192, 0, 2, 7)}}
		}
		_ = w.WriteMsg(reply) // the lookup would fail
	})}
	in.lan.must(in.lan.Hosts[0].Do(func() (err error) {
		uplink.PacketConn, err = net.ListenPacket("udp", "10.77.0.1:53")
		return err
	}))
	defer uplink.PacketConn.Close()
	go uplink.ActivateAndServe() //nolint:errcheck // it ends by being closed
	// It has been off the bus since that was restarted.
	in.run("systemctl restart systemd-resolved; resolvectl dns eth0 10.77.0.1")
	in.wait("getent ahostsv4 before.example", "^192.0.2.7")

	in.enter("/", in.example("install.md", "Resolve the domain for every program", 0))
	in.want("getent hosts m0.node.swim.internal", "^10.77.0.1 ")
	in.want("getent ahostsv4 after.example", "^192.0.2.7")
	in.want("fails getent hosts nobody.node.swim.internal; resolvectl query --type SRV _web._tcp.swim.internal", "8081 m1")
	in.want("curl -s localhost:7951/metrics", `swimd_dns_replies_total\{rcode="REFUSED"\} 0\n`)
	in.want("swimd doctor", "ok +resolver")
	in.run("systemctl restart swimd systemd-resolved")
	in.wait("getent hosts m1.node.swim.internal", "^10.77.0.2 ")
	if leaked.Load() {
		in.t.Error("the uplink was asked about swimd's domain")
	}
	in.enter("/", "systemctl disable --now swimd-resolved")
	in.run("fails ip link show swimd0; systemctl start swimd-resolved")
}

func (in *installation) stall() {
	in.write("/etc/systemd/system/swimd.service.d/quick.conf", "[Service]\nWatchdogSec=2\nWatchdogSignal=SIGKILL")
	in.run("systemctl daemon-reload; systemctl restart swimd")
	// Fed, it outlives its timeout.
	in.wait("swimd status; systemctl show swimd -P NRestarts", `(?s)up ([3-9]|\d\d+)s.*\n0$`)
	in.run("kill -STOP $(" + mainPID + ")")
	in.wait("journalctl -o cat -u swimd", "Watchdog timeout")
	in.run("rm -r /etc/systemd/system/swimd.service.d; systemctl daemon-reload")
	in.wait("systemctl show swimd -P NRestarts; "+statusLine, "^1\nMember host.*3 alive")
	in.wait("swimd services web", "host")
	in.settle()
}

func (in *installation) activate() {
	in.want("ss -Hlntu sport = 7953", "^$")
	in.enter("/", "systemctl enable --now swimd.socket")
	in.want("swimd status", `(?s)DNS +127.0.0.1:7953.*HTTP +127.0.0.1:7951`)
	in.expect(api.MemberJoined, api.ServiceUp)
	in.run("systemctl restart swimd; swimd doctor; systemctl stop swimd.socket swimd")
	in.expect(api.MemberLeft, api.ServiceDown)

	in.editSocket()
	in.want("systemctl start swimd.socket; swimd status", `DNS +127.0.0.153:53\n`)
	in.expect(api.MemberJoined, api.ServiceUp)
	in.run("systemctl stop swimd.socket swimd")
	in.expect(api.MemberLeft, api.ServiceDown)
}

func (in *installation) clash() {
	in.write("/etc/swimd/conf.d/clash.toml", "name = 'm0'")
	in.run("systemctl start --no-block swimd")
	in.wait("systemctl show swimd -p ActiveState -p ExecMainStatus -p NRestarts | sort | xargs", "^ActiveState=failed ExecMainStatus=78 NRestarts=0$")
	in.run("rm /etc/swimd/conf.d/clash.toml; systemctl start swimd")
	in.expect(api.MemberJoined, api.ServiceUp)
}

func (in *installation) remove() {
	in.enter("/", "apt remove swimd")
	in.want("ls /etc/swimd/swimd.toml /var/lib/swimd; fails ip link show swimd0 2>/dev/null", `(?s)swimd.toml.*keyring.*state.db`)
	in.expect(api.MemberLeft, api.ServiceDown)
	in.enter("/", "apt install ./NEW.deb")
	in.run("systemctl start swimd")
	in.expect(api.MemberJoined, api.ServiceUp)
}

func (in *installation) purge() {
	in.enter("/", "apt purge swimd")
	in.run("test -e /var/lib/swimd/keyring; fails test -e /etc/swimd/swimd.toml")
	in.expect(api.MemberLeft, api.ServiceDown)
}

func (in *installation) installTarball() {
	in.enter("/tar", in.example("install.md", "From the tarball", 0))
	in.write("/etc/swimd/swimd.toml", unitConfig)
	in.run("systemctl start swimd")
	in.expect(api.MemberJoined, api.ServiceUp)
}

func (in *installation) powerOff() {
	in.run("systemctl stop web")
	in.expect(api.ServiceDown)
	_, _ = in.Run("systemctl --no-block poweroff") // the shutdown may kill the shell
	in.expect(api.MemberLeft)
}
