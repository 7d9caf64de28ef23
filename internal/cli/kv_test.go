package cli

import (
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/agenttest"
)

func TestValuesAreWrittenReadListedAndDeleted(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh, raw := at(t, a), "\xff\x00two\nlines\n"
	first := decode[api.Written](t, sh.ok("kv put config:theme dark --json"))
	sh.ok("kv put blob --file "+tempFile(t, raw), "Wrote blob as version ")
	put := agenttest.Command(t, "kv", "put", "../a b", "--socket", a.Socket())
	put.Stdin = strings.NewReader("piped\x1b[2J")
	if err := put.Run(); err != nil {
		t.Fatal(err)
	}
	if got := sh.ok("kv get blob") + sh.ok("kv get config:theme"); got != raw+"dark" {
		t.Errorf("get printed %q", got)
	}
	sh.ok("kv get config:theme --json", `"value": "dark"`, first.Version)
	sh.ok("kv get config:theme --conflicts", "wins", first.Version)
	sh.ok("kv list", "../a b", `piped\x1b[2J`, "base64:/wB0")
	if list := decode[[]api.Value](t, sh.ok("kv list config: --json")); len(list) != 1 || list[0].Origin != "a" {
		t.Errorf("the list is %+v", list)
	}
	sh.ok("status", "3 keys, 768 bytes")

	sh.fails("kv put config:theme light --if-absent", 1, "exists with version "+first.Version)
	sh.ok("kv put config:theme light --if-match " + first.Version)
	sh.fails("kv delete config:theme --if-match "+first.Version, 1, "nothing was written")
	sh.ok("kv delete config:theme", "Deleted config:theme")
	sh.fails("kv get config:theme", 1, `there is no key "config:theme"`)

	sh.fails("kv", 2, "get, put, delete, list, watch")
	sh.fails("kv put k v --if-match=", 2, "--if-match is empty")
	sh.fails("kv put k v --if-match x --if-absent", 2, "give one")
	sh.fails("kv put k v --file -", 2, "given twice")
	sh.fails("kv get a\x01", 2, "is not a key")
	sh.fails("kv put k --file "+tempFile(t, strings.Repeat("x", api.MaxValue+1)), 1, "262145 bytes, and the limit for a value is 262144")
}

func TestWatchersOfValuesSeeThePresentAndEachChangeAcrossARestart(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Start()
	sh := at(t, a)
	sh.ok("kv put config:theme dark")
	printer, runner := sh.spawn("kv", "watch", "config:"), sh.spawn("watch", "--prefix", "config:", "--list", "--debounce", "0s", "--", "cat")
	printer.WaitOutput("config:theme = dark")
	runner.WaitOutput(`{"values":[{"key":"config:theme","value":"dark"`)
	sh.ok("kv put other unwanted")
	sh.ok("kv put config:size \x1b[2J")
	sh.ok("kv delete config:theme")
	printer.WaitOutput(`kv.set           config:size = \x1b[2J`)
	printer.WaitOutput("kv.deleted       config:theme")
	a.Kill()
	a.Start()
	sh.ok("kv put config:size 12")
	printer.WaitOutput("config:size = 12")
	runner.WaitOutput(`"value":"12"`)
	if output := printer.Output() + runner.Output(); strings.Contains(output, "unwanted") || strings.Contains(output, "\x1b") {
		t.Errorf("they printed:\n%s", output)
	}
}
