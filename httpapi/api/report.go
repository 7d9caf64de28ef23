package api

// MemberReport is the answer to GET /v1/members/{name}.
type MemberReport struct {
	MemberDetail
	// RTTMS is the last round trip that the answering agent measured, in milliseconds.
	RTTMS float64 `json:"rtt_ms,omitempty"`
}

// Statuses lists every status that a member can have.
func Statuses() []Status { return []Status{Alive, Suspect, Failed, Left} }
