//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/e2e/container"
)

// The unit under test is the member "host". A second agent in the same container watches it.
const (
	hostConfig = `name = "host"
bind = "127.0.0.1"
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
	startWatcher   = `systemd-run --unit watcher -p Type=notify swimd agent --name watcher --data-dir /watcher --config /dev/null \
		--key-file /var/lib/swimd/keyring --join 127.0.0.1 --bind 127.0.0.1:8950 --http 8951 --dns off
	systemd-run --unit recorder -p StandardOutput=file:/feed curl -sN 127.0.0.1:8951/v1/events`
)

// machine is a container in which swimd is installed as the manual says.
type machine struct {
	*container.Container
	t *testing.T
}

func bootMachine(t *testing.T) machine {
	c, err := container.Boot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	m := machine{c, t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Run("cat /feed; journalctl -n 100 --no-pager"))
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	m.write("/clone/swimd", m.read(agenttest.Binary(t)))
	m.write("/clone/systemd/swimd.service", m.read("../../systemd/swimd.service"))
	_, manual, _ := strings.Cut(m.read("../../docs/configuration.md"), "## Installing the systemd unit")
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(manual, 2)

	m.run("cd /clone\n" + steps[0][1])
	m.write("/etc/swimd/swimd.toml", hostConfig)
	m.write("/etc/systemd/system/web.service", webUnit)
	m.run("ln -s web.service /etc/systemd/system/www.service") // the check names an alias
	m.run(steps[1][1])
	return m
}

func (m machine) read(path string) string {
	m.t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		m.t.Fatal(err)
	}
	return string(data)
}

func (m machine) write(path, text string) {
	m.t.Helper()
	m.run("mkdir -p " + filepath.Dir(path))
	if err := os.WriteFile(m.Path(path), []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) run(script string) string {
	m.t.Helper()
	out, err := m.Run(script)
	if err != nil {
		m.t.Fatal(err)
	}
	return out
}

// wait runs a script until its output matches.
func (m machine) wait(script, pattern string) {
	m.t.Helper()
	agenttest.Eventually(m.t, func() error {
		out, err := m.Run(script)
		if err == nil && !regexp.MustCompile(pattern).MatchString(out) {
			return fmt.Errorf("`%s` prints %q, not %q", script, out, pattern)
		}
		return err
	})
}

// waitFeed waits until the watcher's feed is just these types of item, after its snapshot.
func (m machine) waitFeed(types string) {
	m.t.Helper()
	m.wait(`echo $(sed -n 's/^data: {"type":"\([^"]*\)".*/\1/p' /feed | grep -v member.updated)`, "^snapshot ?"+types+"$")
}

func TestUnderARealSystemd(t *testing.T) {
	m := bootMachine(t)
	feed := ""
	expect := func(types string) {
		t.Helper()
		feed = strings.TrimSpace(feed + " " + types)
		m.waitFeed(feed)
	}

	t.Log("started means ready, with a status, a socket for the group, and a command that finds it")
	if out := m.run("systemctl show swimd -P StatusText; stat -c '%a %G' /run/swimd/api.sock; swimd members"); !regexp.MustCompile(`(?s)^Member host .*\n660 swimd\n.*alive`).MatchString(out) {
		t.Fatal(out)
	}
	m.run(startWatcher)
	expect("")

	t.Log("the instance follows its unit, however that starts or ends")
	m.wait(localInstances, `www.service is inactive`)
	m.run("systemctl start web")
	expect("service.up")
	if err := m.Kill("web.service"); err != nil {
		t.Fatal(err)
	}
	expect("service.down")
	m.run("systemctl start web")
	expect("service.up")

	t.Log("nothing flaps when the unit reloads, or when swimd, systemd or D-Bus restarts")
	m.run("systemctl reload web swimd; systemctl restart swimd; systemctl daemon-reexec")
	m.run("systemctl restart dbus; " + localInstances + " >/before")
	m.wait("systemctl reload web; "+localInstances+" | grep -vxFf /before", `www.service is (active|reloading)`) // read again, over a new connection
	m.run("systemctl stop web")
	expect("service.down")
	m.run("systemctl start web")
	expect("service.up")

	t.Log("a reload takes in a drop-in, whose unit does not exist yet")
	m.write("/etc/swimd/conf.d/job.toml", "[[service]]\nname = 'job'\nport = 1\ncheck.unit = 'job'")
	m.run("systemctl reload swimd")
	m.wait(localInstances, `job.service is inactive \(not-found\)`)
	m.run("systemd-run --unit job sleep infinity")
	expect("service.up")

	t.Log("stopping leaves")
	m.run("systemctl stop swimd")
	expect("member.left service.down service.down")

	t.Log("a name clash is not retried")
	m.write("/etc/swimd/conf.d/clash.toml", "name = 'watcher'\njoin = ['127.0.0.1:8950']")
	m.run("systemctl start --no-block swimd")
	m.wait("systemctl show swimd -p ActiveState -p ExecMainStatus -p NRestarts | sort | xargs", "^ActiveState=failed ExecMainStatus=78 NRestarts=0$")
}
