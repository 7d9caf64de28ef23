// Package systemd owns swimd's dealings with systemd: the unit files, notices,
// the watchdog, held sockets, the journal, and following other units.
// It knows nothing of gossip.
package systemd

import (
	"os"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Supervised reports whether anything listens to notices.
func Supervised() bool { return os.Getenv("NOTIFY_SOCKET") != "" }

// Ready tells systemd that the agent has started, and how it is doing.
func Ready(status string) { notify(daemon.SdNotifyReady, status) }

// Stopping tells systemd that the agent is on its way out.
func Stopping(status string) { notify(daemon.SdNotifyStopping, status) }

// Status sets the line that `systemctl status` shows.
func Status(status string) { notify("", status) }

// notify does nothing outside systemd. Inside, systemd itself reports a notice that never came.
func notify(state, status string) {
	oneLine := strings.Join(strings.Fields(status), " ") // a second line would be a second notice
	send(strings.TrimSpace(state + "\nSTATUS=" + oneLine))
}

func send(notice string) { _, _ = daemon.SdNotify(false, notice) }
