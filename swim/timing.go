package swim

import "time"

// Time is a reading of the driver's monotonic clock, from any origin.
type Time = time.Duration

// Timing holds the protocol's timers. Members of one cluster should share them.
type Timing struct {
	// ProbePeriod is how often each member probes one other, and is probed.
	ProbePeriod time.Duration
	// MinTimeout is the least wait for an ack. Measured round trips raise it.
	MinTimeout time.Duration
	// Witnesses is how many other members try a silent one.
	Witnesses int
	// CrashTimeout is how long UDP must stay silent once a member's connection
	// has closed and its host refuses new ones.
	CrashTimeout time.Duration
	// SilenceTimeout is how long a host may answer nothing at all.
	SilenceTimeout time.Duration
	// StallTimeout is how long a process may be silent while its host accepts
	// connections. It also applies when the member is shaky or no witness is heard.
	StallTimeout time.Duration
	// RestartGrace is how long a member that announced a restart is still served.
	RestartGrace time.Duration
	// KeepFailed is how long a failed member stays listed.
	KeepFailed time.Duration
	// KeepLeft is how long a member that left stays listed.
	KeepLeft time.Duration
}

// LAN returns the default timers, for round trips of up to some tens of milliseconds.
func LAN() Timing {
	return Timing{
		ProbePeriod:    time.Second,
		MinTimeout:     20 * time.Millisecond,
		Witnesses:      3,
		CrashTimeout:   50 * time.Millisecond,
		SilenceTimeout: 2200 * time.Millisecond,
		StallTimeout:   15 * time.Second,
		RestartGrace:   5 * time.Second,
		KeepFailed:     24 * time.Hour,
		KeepLeft:       time.Hour,
	}
}

// WAN returns timers for links with long round trips and some loss.
func WAN() Timing {
	t := LAN()
	t.ProbePeriod = 3 * time.Second
	t.MinTimeout = 300 * time.Millisecond
	t.CrashTimeout = time.Second
	t.SilenceTimeout = 10 * time.Second
	t.StallTimeout = 30 * time.Second
	t.RestartGrace = 10 * time.Second
	return t
}
