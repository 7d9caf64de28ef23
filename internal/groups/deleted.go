package groups

import "encoding/binary"

// deleted has the epoch of each name whose group is gone, so that no old copy of it comes back. There
// is no limit to them, so nothing that happens for an event, a request or a digest may go through them.
type deleted struct {
	epochs map[string]uint64
	// unsaved are those that the next checkpoint must take in.
	unsaved map[string]bool
	digest  uint64
}

func (d *deleted) add(name string, epoch uint64) {
	if was, found := d.epochs[name]; !found || was < epoch {
		d.remove(name)
		d.epochs[name], d.unsaved[name] = epoch, true
		d.digest ^= mix(hash(name) + epoch)
	}
}

func (d *deleted) remove(name string) {
	if epoch, found := d.epochs[name]; found {
		delete(d.epochs, name)
		delete(d.unsaved, name)
		d.digest ^= mix(hash(name) + epoch)
	}
}

func (d *deleted) record(name string) *record { return &record{Name: name, Epoch: d.epochs[name]} }

// summary is the same on members that have the same.
func (d *deleted) summary() []byte {
	if len(d.epochs) == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, d.digest)
}
