package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
	"github.com/swimd/swimd/internal/config"
	"github.com/swimd/swimd/internal/keys"
)

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheSingleStepsOfARotationRefuseTheWrongOrder(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh, key, old := at(t, a), keys.New(), a.Self().Keys[0]
	fresh := keys.Fingerprint(key)
	sh.fails("keys use "+fresh, 1, "is not installed on a")
	sh.ok("keys install "+tempFile(t, keys.Encode(key)+"\r\n"), "install "+fresh+"  1/1")
	sh.fails("keys remove "+old, 1, "still the sealing key of a")
	sh.ok("keys use " + fresh)
	sh.ok("keys remove " + old)
	sh.fails("keys remove "+old, 1, "no member holds")
	if list := decode[api.Keys](t, sh.ok("keys list --json")); len(list.Keys) != 1 || list.Keys[0] != (api.KeyUsage{Fingerprint: fresh, Installed: 1, Sealing: 1}) {
		t.Errorf("%+v", list)
	}
	sh.ok("status", fresh)

	for _, line := range []string{"keys", "keys install", "keys use", "keys remove", "keys rotate"} {
		if _, stderr, status := sh.run(append(strings.Fields(line), keys.Encode(key))...); status == 0 || strings.Contains(stderr, keys.Encode(key)[:8]) {
			t.Errorf("swimd %s KEY: status %d, %s", line, status, stderr)
		}
	}
}

func TestReloadAndValidateSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh := at(t, a.Configure("\njion = []"))
	sh.fails("reload", 1, `swimd.toml:2: unknown key "jion"`)
	sh.fails("validate "+a.ConfigFile, 1, `swimd.toml:2: unknown key "jion"`)
	a.Configure("domain = 'consul'")
	sh.ok("reload", "need a restart: domain")
	sh.ok("validate --config "+a.ConfigFile, "valid")

	dir := filepath.Join(t.TempDir(), "data")
	sh.ok("validate --data-dir " + dir)
	sh.fails("validate --join 127.0.0.1:1 --data-dir "+dir, 1, "cannot join without the cluster's key")
	if _, err := os.Stat(dir); err == nil {
		t.Error("validate made the data folder")
	}
}

func TestDoctorPassesAClusterAndNamesAWrongKey(t *testing.T) {
	t.Parallel()
	agents := agenttest.Cluster(t, "a", "b")
	at(t, agents[1]).ok("doctor", "udp out", "udp in", "tcp out", "tcp in", "1200 bytes pass both ways", "clock", "disk", "dns")
	at(t, agents[1]).fails("doctor nobody", 1, `"nobody"`)

	stranger := agenttest.New(t, "stranger").Joining(agents[0])
	stranger.KeyFile = tempFile(t, config.NewKey())
	if stdout, _, status := at(t, stranger.Start()).run("doctor"); status != 1 || !strings.Contains(stdout, "copy its key file to "+stranger.KeyFile) {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestWatchPassesWhatTheClusterSaysOnlyAsInput(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	watch := at(t, a).spawn("watch", "--service", "web", "--list", "--debounce", "1ms", "sh", "-c", `echo "got $# $(cat)"`)
	watch.WaitOutput(`got 0 {"instances":[]}`)
	a.Register("web", api.Registration{Port: 80, Meta: map[string]string{"note": "$(exit); 'x'"}})
	watch.WaitOutput(`"meta":{"note":"$(exit); 'x'"}`)
	watch.Stop(syscall.SIGTERM)
	at(t, a).fails("watch no-such-program", 127, "no-such-program")
}

func TestBashCompletesCommandsAndFlags(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	script, _ := completion(newApp(), "bash")
	for line, want := range map[string]string{"doc": "doctor", "keys ro": "rotate", "--socket s keys rotate --f": "--force", "leave --j": "--json", "run -- --j": "", "man": ""} {
		cmd := exec.Command(bash, append([]string{"-c", script + `COMP_WORDS=(swimd "$@") COMP_CWORD=$#; _swimd; echo "${COMPREPLY[@]}"`, "bash"}, strings.Fields(line)...)...)
		if out, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != want {
			t.Errorf("%s: %q, %v; want %q", line, out, err, want)
		}
	}
}
