package membership

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/swim"
)

// Tag is the one tag that every member of every side has.
const Tag = "version"

// TagValue is the tag's value after this many changes.
func TagValue(changes int) string { return fmt.Sprintf("v1.%03d", changes) }

// Name returns the name of a member.
func Name(member int) string { return fmt.Sprintf("node-%04d", member) }

// Index undoes Name.
func Index(name string) int {
	member, err := strconv.Atoi(strings.TrimPrefix(name, "node-"))
	if err != nil {
		panic("a stranger has joined the race: " + name)
	}
	return member
}

// Haste is the factor on memberlist's probe and gossip timers with which it
// should find a silent host as fast as swimd. The races measure whether it does.
func Haste(members int) float64 {
	peer, ours := memberlist.DefaultLANConfig(), swim.LAN()
	// Beside the suspicion timeout: waiting for a probe, the probe itself, and gossip.
	const otherPeriods = 2.1
	periods := float64(peer.SuspicionMult)*max(1, math.Log10(float64(members))) + otherPeriods
	return float64(ours.ProbePeriod/2+ours.SilenceTimeout) / (periods * float64(peer.ProbeInterval))
}
