package api

// Reloaded is the answer to POST /v1/self/reload.
type Reloaded struct {
	// NeedRestart lists the changed keys that only a restart applies.
	NeedRestart []string `json:"need_restart"`
}

// Verdict is how one of doctor's tests went.
type Verdict string

// The verdicts.
const (
	VerdictOK   Verdict = "ok"
	VerdictNote Verdict = "note" // not tested, or only worth knowing
	VerdictWarn Verdict = "warn"
	VerdictFail Verdict = "fail"
)

// Finding is one element of the answer to POST /v1/self/doctor.
type Finding struct {
	Test string `json:"test"`
	// Peer is the member or seed at the other end, if there is one.
	Peer    string  `json:"peer,omitempty"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	// Remedy says what to change.
	Remedy string `json:"remedy,omitempty"`
}

// Healthy is the answer to GET /healthz and GET /readyz.
type Healthy struct {
	Status string `json:"status"`
}
