package api

// Keys is the answer to GET /v1/keys. It never holds a key.
type Keys struct {
	// Members counts the members that answered.
	Members int        `json:"members"`
	Keys    []KeyUsage `json:"keys"`
	// Absent lists the members that did not.
	Absent []Absence `json:"absent"`
}

// KeyUsage counts the members that hold a key, and those of them that seal with it.
type KeyUsage struct {
	Fingerprint string `json:"fingerprint"`
	Installed   int    `json:"installed"`
	Sealing     int    `json:"sealing"`
}

// Absence says why a member took no part.
type Absence struct {
	Member string `json:"member"`
	Reason string `json:"reason"`
}

// KeyAction is a change to every member's keys.
type KeyAction string

// The actions. KeyRotate is the other three in turn, with a new key.
const (
	KeyInstall KeyAction = "install"
	KeyUse     KeyAction = "use"
	KeyRemove  KeyAction = "remove"
	KeyRotate  KeyAction = "rotate"
)

// KeyChange is the body of POST /v1/keys.
type KeyChange struct {
	Action KeyAction `json:"action"`
	// Key is the one to install, in base64.
	Key string `json:"key,omitempty"`
	// Fingerprint names the key to use or remove.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Force goes on without the absent members, which may shut them out.
	Force bool `json:"force,omitempty"`
}

// KeyProgress is one line of the answer to POST /v1/keys.
type KeyProgress struct {
	// Step is done on Done members of Total.
	Step        KeyAction `json:"step,omitempty"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Done        int       `json:"done,omitempty"`
	Total       int       `json:"total,omitempty"`
	// Skipped is a member that the change goes on without.
	Skipped *Absence `json:"skipped,omitempty"`
	// Finished or Error is set on the last line.
	Finished bool   `json:"finished,omitempty"`
	Error    string `json:"error,omitempty"`
}
