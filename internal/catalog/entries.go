package catalog

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/swim"
)

// The keys of a member's entries. They are part of the wire format, and a key
// of any other form is skipped, so that a later version can add some.
const (
	bridgedPrefix  = "b" // then the pool's name, a slash and a member's; the value is a bridgedValue
	drainKey       = "d" // the value is the reason
	unwritableKey  = "f" // there is no value
	instancePrefix = "i" // then the id; the value is an instanceValue
	tagPrefix      = "t" // then the tag's key; the value is the tag's
)

// instanceValue is all that is gossiped of an instance.
type instanceValue struct {
	Spec
	Failing bool `cbor:"9,keyasint,omitempty"`

	claim *claim // what gave the instance, if a bridge did
}

// encoding sorts map keys, so that a registration repeated unchanged gives the
// same bytes and is not gossiped again. These options are always valid.
var encoding, _ = cbor.CoreDetEncOptions().EncMode()

// InstanceEntry returns the write that registers a normalized instance, or
// changes it or the result of its check.
func InstanceEntry(spec Spec, passing bool) swim.Entry {
	if spec.Name == spec.ID {
		spec.Name = ""
	}
	if spec.Protocol == "tcp" {
		spec.Protocol = ""
	}
	value, _ := encoding.Marshal(instanceValue{Spec: spec, Failing: !passing}) // strings and numbers always encode
	return swim.Entry{Key: instancePrefix + spec.ID, Value: value}
}

// InstanceRemoval returns the write that deregisters an instance.
func InstanceRemoval(id string) swim.Entry {
	return swim.Entry{Key: instancePrefix + id, Deleted: true}
}

// TagEntries returns the writes that turn the tags old, which may be nil, into tags.
func TagEntries(old, tags map[string]string) []swim.Entry {
	var writes []swim.Entry
	for key := range old {
		if _, kept := tags[key]; !kept {
			writes = append(writes, swim.Entry{Key: tagPrefix + key, Deleted: true})
		}
	}
	for key, value := range tags {
		if was, had := old[key]; !had || was != value {
			writes = append(writes, swim.Entry{Key: tagPrefix + key, Value: []byte(value)})
		}
	}
	return writes
}

// DrainEntry returns the write that starts or ends draining.
func DrainEntry(draining bool, reason string) swim.Entry {
	if !draining {
		return swim.Entry{Key: drainKey, Deleted: true}
	}
	return swim.Entry{Key: drainKey, Value: []byte(reason)}
}

// UnwritableEntry returns the write by which a member says whether its event log refuses writes.
func UnwritableEntry(unwritable bool) swim.Entry {
	return swim.Entry{Key: unwritableKey, Deleted: !unwritable}
}

// Unwritable reports whether a member says that its event log refuses writes.
func Unwritable(m *swim.Member) bool {
	_, said := m.Data.Get(unwritableKey)
	return said
}

// decodeInstance holds a peer's record to the rules of a local registration.
// One that breaks them counts as absent, so it cannot spoil an answer.
func decodeInstance(id string, value []byte) (instanceValue, bool) {
	var v instanceValue
	if cbor.Unmarshal(value, &v) != nil {
		return v, false
	}
	v.ID = id
	var err error
	v.Spec, err = v.Normalize()
	return v, err == nil && v.ID == id
}
