//go:build e2e && linux

package limits

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/testbed"
)

// The rows of the access table. Each may do all that those before it may.
const (
	anyone = iota
	reader
	writer
	owner
)

// needs has the requests as curl's arguments. Leaving comes last, for the last caller.
var needs = []struct {
	row     int
	request string
}{
	{anyone, "/healthz"},
	{reader, "/"}, {reader, "/readyz"}, {reader, "/metrics"}, {reader, "/openapi.json"}, {reader, "/v1/self"},
	{reader, "/v1/members"}, {reader, "/v1/services"}, {reader, "/v1/prometheus"}, {reader, "/v1/events -I"},
	{writer, "/v1/events?topic=t -I"}, {writer, "/v1/events?kind=member,event -I"}, {writer, "/v1/events/t -d x"},
	{writer, "/v1/self/services"}, {writer, `/v1/self/services/web -XPUT -d {"port":80}`}, {writer, "/v1/self/services/web -XDELETE"},
	{writer, "/v1/self/tags -XPATCH"}, {writer, "/v1/self/drain -XPUT"}, {writer, "/v1/self/doctor -XPOST"},
	{writer, "/v1/kv"}, {writer, "/v1/kv/k -XPUT -d x"}, {writer, "/v1/kv/k"}, {writer, "/v1/kv/k -I"}, {writer, "/v1/kv/k?conflicts=true"},
	{writer, "//v1/kv/a/../k --path-as-is"}, {writer, "/v1/kv/k -XDELETE"},
	{writer, "/v1/events?kind=kv -I"}, {writer, "/v1/events?kind=member,KV -I"}, {writer, "/v1/events?prefix=k -I"},
	{writer, "/v1/groups"}, {writer, `/v1/groups/g -XPUT -d {"topics":["t"]}`}, {writer, "/v1/groups/g"}, {writer, "/v1/groups/g/events -I"},
	{writer, `/v1/groups/g/ack -d {"receipts":[]}`}, {writer, `/v1/groups/g/nack -d {"receipts":[]}`},
	{writer, "/v1/groups/g/consumers/c -XDELETE"}, {writer, "/v1/groups/g -XDELETE"},
	{owner, "/v1/keys"}, {owner, "/v1/keys -XPOST"}, {owner, "/v1/self/join -XPOST"}, {owner, "/v1/members/nobody -XDELETE"},
	{owner, "/v1/self/reload -XPOST"}, {owner, "/debug/pprof/heap"}, {owner, "/v1/self/leave -XPOST"},
}

func TestRealCallersMayDoWhatTheAccessTableSays(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	network, err := testbed.New(3)
	must(err)
	t.Cleanup(network.Close)
	home, allowed, stranger := network.Hosts[0], network.Hosts[1], network.Hosts[2]
	dir, err := os.MkdirTemp("", "swimd-access-") // t.TempDir is closed to other users
	must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	a, err := home.StartAgent(t.Context(), testbed.AgentSpec{
		Command: []string{agenttest.Binary(t)}, Name: "a", Dir: dir,
		Flags: []string{"--http", "0.0.0.0:7951", "--http-allow", allowed.Addr.String() + "/32"},
	})
	must(err)
	must(os.Chmod(dir, 0o755))
	token, err := os.ReadFile(filepath.Join(dir, "token"))
	must(err)
	withToken, onSocket := []string{"--oauth2-bearer", strings.TrimSpace(string(token))}, []string{"--unix-socket", a.Socket()}
	inGroup := &syscall.Credential{Uid: 65534, Gid: uint32(os.Getegid())}

	for _, caller := range []struct {
		name string
		row  int
		host *testbed.Host
		args []string
		user *syscall.Credential
	}{
		{"a stranger", anyone, stranger, nil, nil},
		{"a wrong token", anyone, home, []string{"--oauth2-bearer", "guess"}, nil},
		{"a rebound name", anyone, home, []string{"-H", "Host: example.com"}, nil},
		{"another origin", anyone, home, []string{"-H", "Origin: https://example.com"}, nil},
		{"loopback", reader, home, nil, nil},
		{"an allowed network", reader, allowed, nil, nil},
		{"the token on loopback", writer, home, withToken, nil},
		{"the token from afar", writer, stranger, withToken, nil},
		{"the socket's group", writer, home, onSocket, inGroup},
		{"root on the socket", owner, home, onSocket, nil},
	} {
		base := "http://127.0.0.1:7951"
		if caller.host != home {
			base = "http://" + home.Addr.String() + ":7951"
		}
		for _, need := range needs {
			cmd := exec.Command("curl", slices.Concat(strings.Fields("-q -s -m 30 -o /dev/null -w %{http_code} "+base+need.request), caller.args)...)
			cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Credential: caller.user}
			var status []byte
			must(caller.host.Do(func() (err error) {
				status, err = cmd.Output()
				return err
			}))
			if refused := string(status) == "401" || string(status) == "403"; refused != (caller.row < need.row) || status[0] == '5' {
				t.Errorf("%s by %s: status %s", need.request, caller.name, status)
			}
		}
	}
}
