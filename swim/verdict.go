package swim

import "time"

// Cause says which of the three kinds of silence a verdict found.
type Cause uint8

// The causes. The numbers are part of the wire format.
const (
	Unreachable Cause = iota // the host or its network is gone
	Crashed                  // the host is up and the process is gone
	Stalled                  // the kernel accepts connections but the process does not reply
	Forgotten                // not a silence: an operator removed the member
)

func (c Cause) String() string {
	return [...]string{"unreachable", "crashed", "stalled", "forgotten"}[min(c, Forgotten)]
}

// Dial is the outcome of a TCP handshake with a silent member. A higher
// outcome is milder, and where reports differ the mildest wins.
type Dial uint8

// The outcomes of a dial. The numbers are part of the wire format.
const (
	NotDialled Dial = iota
	Refused
	Unanswered
	Accepted
)

func (d Dial) String() string {
	return [...]string{"not dialled", "refused", "unanswered", "accepted"}[min(d, Accepted)]
}

// Testimony is what one member tried against a suspect.
type Testimony struct {
	Witness string `cbor:"1,keyasint"`
	// Pings counts the pings that it sent, none of which was answered.
	Pings int  `cbor:"2,keyasint,omitempty"`
	Dial  Dial `cbor:"3,keyasint,omitempty"`
}

// Verdict is the evidence for a suspicion or a failure.
type Verdict struct {
	Accuser string `cbor:"1,keyasint"`
	Cause   Cause  `cbor:"2,keyasint,omitempty"`
	// Silence runs from the first missed probe to the verdict.
	Silence time.Duration `cbor:"3,keyasint,omitempty"`
	// Testimony starts with the accuser's own.
	Testimony []Testimony `cbor:"4,keyasint,omitempty"`
}
