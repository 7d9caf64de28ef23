package disseminate

import "github.com/swimd/swimd/swim"

// Clock is a Lamport clock: whatever is stamped after seeing a stamp gets a higher one.
type Clock uint64

// Tick returns the stamp of a new change.
func (c *Clock) Tick() uint64 {
	*c++
	return uint64(*c)
}

// Witness takes note of a stamp made elsewhere.
func (c *Clock) Witness(stamp uint64) { *c = max(*c, Clock(stamp)) }

// WitnessUpdate takes note of the stamps in an update.
func (c *Clock) WitnessUpdate(u *swim.Update) { c.Witness(max(u.State.Lamport, u.Data.Lamport)) }
