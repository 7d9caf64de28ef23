package api

import (
	"net/netip"
	"time"
)

// Status is what an agent believes of a member.
type Status string

// The statuses. A member that has announced a restart is still alive.
const (
	Alive   Status = "alive"
	Suspect Status = "suspect"
	Failed  Status = "failed"
	Left    Status = "left"
)

// Live reports whether a member with this status is still answered for.
func (s Status) Live() bool { return s == Alive || s == Suspect }

// Member is one agent of the cluster, or one member of a bridged pool.
type Member struct {
	Name string `json:"name"`
	// Addr is where the member gossips.
	Addr   netip.AddrPort `json:"addr"`
	Status Status         `json:"status"`
	// Since is when it took that status, by the answering agent's clock.
	Since time.Time `json:"since"`
	// Tags is never nil.
	Tags map[string]string `json:"tags"`
	// Shaky is the member's own word that it is losing packets or being paused.
	Shaky bool `json:"shaky,omitempty"`
	// Draining is set while the member keeps its instances out of answers.
	Draining    bool   `json:"draining,omitempty"`
	DrainReason string `json:"drain_reason,omitempty"`
	// Source names the bridged pool that the member is known from. It is empty for a swimd agent.
	Source string `json:"source,omitempty"`
}

// MemberDetail is a member with the evidence for its latest changes of status.
type MemberDetail struct {
	Member
	// Generation rises each time the member starts.
	Generation uint64 `json:"generation"`
	// Incarnation rises each time it refutes a suspicion or departs.
	Incarnation uint64 `json:"incarnation"`
	// Via names the agents whose bridges report it, sorted.
	Via []string `json:"via,omitempty"`
	// NameInPool is what its pool calls it, if DNS cannot carry that.
	NameInPool string `json:"name_in_pool,omitempty"`
	// History is oldest first, and ends with the present status.
	History []StatusChange `json:"history"`
}

// StatusChange is one step in a member's history.
type StatusChange struct {
	Status Status `json:"status"`
	// Time is by the answering agent's clock.
	Time    time.Time `json:"time"`
	Lamport uint64    `json:"lamport"`
	// Origin is the member that made the change: the accuser, a bridging agent, or the member itself.
	Origin string `json:"origin"`
	// Evidence is nil where the member spoke for itself, or a bridge for it.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Evidence says why a member was suspected or declared failed.
type Evidence struct {
	// Cause is "crashed", "unreachable" or "stalled".
	Cause string `json:"cause"`
	// SilenceMS runs from the first missed probe to the verdict, in milliseconds.
	SilenceMS int64 `json:"silence_ms"`
	// Witnesses starts with the accuser.
	Witnesses []Witness `json:"witnesses"`
}

// Witness is what one member tried against a silent one.
type Witness struct {
	Name string `json:"name"`
	// Pings counts its unanswered pings.
	Pings int `json:"pings"`
	// Dial is how its TCP handshake ended: "refused", "unanswered", "accepted" or "not dialled".
	Dial string `json:"dial"`
}

// MemberReport is the answer to GET /v1/members/{name}.
type MemberReport struct {
	MemberDetail
	// RTTMS is the last round trip that the answering agent measured, in milliseconds.
	RTTMS float64 `json:"rtt_ms,omitempty"`
}

// Statuses lists every status that a member can have.
func Statuses() []Status { return []Status{Alive, Suspect, Failed, Left} }
