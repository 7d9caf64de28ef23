//go:build e2e

package e2e

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/manual"
)

// This file has the installation type the lines of the manual that change a host.

var (
	hostPages   = []string{"docs/install.md", "docs/operations.md"}
	hostCommand = regexp.MustCompile(`^(apt|systemctl) `)
)

// hostCommands lists the apt and systemctl commands that the manual gives, in examples or in its text.
func (in *installation) hostCommands() (lines []string) {
	for _, path := range hostPages {
		page := manual.Read(in.t, path)
		for _, command := range page.Commands() {
			lines = append(lines, command.Line)
		}
		for _, section := range page.Sections {
			lines = append(lines, manual.Code(section.Text)...)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return !hostCommand.MatchString(line) })
}

// example returns one of the examples under a heading, counted from 0.
func (in *installation) example(page, heading string, nth int) string {
	return manual.Read(in.t, "docs/"+page).Section(heading).Blocks[nth].Text
}

// enter types lines of the manual in a folder, says yes to apt, and returns the output.
func (in *installation) enter(dir, text string) string {
	in.t.Helper()
	in.typed = append(in.typed, manual.ShellLines(text)...)
	in.write("/typed.sh", strings.ReplaceAll(text, "amd64", runtime.GOARCH))
	return in.run("cd " + dir + "; yes | sh -e /typed.sh")
}

// checkAllTyped fails if the manual has gained, lost or changed a command.
func (in *installation) checkAllTyped() {
	typed := slices.DeleteFunc(in.typed, func(line string) bool { return !hostCommand.MatchString(line) })
	distinct := func(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }
	if typed, given := distinct(typed), distinct(in.hostCommands()); !slices.Equal(typed, given) {
		in.t.Errorf("the test typed\n%q\nbut the manual gives\n%q", typed, given)
	}
}

func (in *installation) foundCluster() {
	in.enter("/old", in.example("install.md", "Make a cluster", 0))
	in.want("stat -c '%a %U' /var/lib/swimd/keyring; swimd members", `(?s)^600 swimd\n.* alive`)
	in.enter("/", "apt purge swimd")
	in.run("rm -r /var/lib/swimd")
}

// joinCluster starts from a host that has nothing of swimd but a copy of the key.
func (in *installation) joinCluster() {
	in.run("cp /var/lib/swimd/keyring /next/; rm -r /var/lib/swimd /etc/swimd; echo 10.77.0.1 first.example.net >>/etc/hosts")
	members := in.enter("/next", in.example("install.md", "Make a cluster", 1))
	if !regexp.MustCompile(`(?m)^m0 .*alive`).MatchString(members) {
		in.t.Errorf("the first host is not among the members:\n%s", members)
	}
	in.expect(api.MemberJoined)
	in.enter("/", "apt purge swimd")
	in.expect(api.MemberLeft)
}

// controlUnit goes down the table of what systemctl does, which ends with a stop.
func (in *installation) controlUnit() {
	var output string
	for _, verb := range manual.Read(in.t, "docs/operations.md").Section("The unit").Entries("`systemctl`") {
		output += in.run("systemctl " + verb.Name + " swimd")
	}
	if !strings.Contains(output, "3 alive") {
		in.t.Errorf("the status does not count the members:\n%s", output)
	}
	in.expect(api.MemberLeft, api.ServiceDown)
}

// editSocket does what the first line of the manual's drop-in says. The editor is cp, and script gives it a terminal.
func (in *installation) editSocket() {
	dropIn := in.example("operations.md", "Socket activation", 0)
	command, _, _ := strings.Cut(strings.TrimPrefix(dropIn, "# "), "\n")
	in.write("/drop-in", dropIn)
	in.run("SYSTEMD_EDITOR='cp /drop-in' script -qec '" + command + "' /dev/null")
}
