package catalog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

// Bridged is a member of a Serf or memberlist pool, as one bridge sees it.
type Bridged struct {
	// Name and Tags may hold any bytes.
	Name string
	Tags map[string]string
	Addr netip.AddrPort
	// Status is Alive, Failed or Left, or Suspect while the bridge is out of touch.
	Status swim.Status
	// Instances are normalized.
	Instances []Spec
}

// bridgedValue is all that is gossiped of a bridged member.
type bridgedValue struct {
	Addr      netip.AddrPort    `cbor:"1,keyasint"`
	Status    swim.Status       `cbor:"2,keyasint,omitempty"`
	Tags      map[string]string `cbor:"3,keyasint,omitempty"`
	Instances map[string]Spec   `cbor:"4,keyasint,omitempty"` // by id
	// NameInPool is set if the entry's key could not hold it.
	NameInPool string `cbor:"5,keyasint,omitempty"`
}

// PoolName returns a bridged pool's name in lower case.
func PoolName(name string) (string, error) {
	name, err := serviceLabel("bridge name", name)
	if name == MembersService {
		return "", fmt.Errorf("bridge name %q stands for the cluster's own members; choose another", name)
	}
	return name, err
}

// BridgedEntry returns the write that reports a member of a pool. It leaves out
// tags that are not text: one such string would make the whole entry undecodable.
func BridgedEntry(pool string, m Bridged) swim.Entry {
	v := bridgedValue{Addr: m.Addr, Status: m.Status, Tags: maps.Clone(m.Tags), Instances: map[string]Spec{}}
	maps.DeleteFunc(v.Tags, badTag)
	for _, spec := range m.Instances {
		v.Instances[spec.ID] = spec
	}
	if carriedName(m.Name) != m.Name {
		v.NameInPool = fmt.Sprintf("%.*s", maxMemberName, strings.ToValidUTF8(m.Name, "\uFFFD"))
	}
	value, _ := encoding.Marshal(v) // strings and numbers always encode
	return swim.Entry{Key: bridgedKey(pool, m.Name), Value: value}
}

// BridgedRemoval returns the write that stops reporting a member of a pool.
func BridgedRemoval(pool, name string) swim.Entry {
	return swim.Entry{Key: bridgedKey(pool, name), Deleted: true}
}

// bridgedKey keeps the name's case, by which a pool may tell two members apart.
func bridgedKey(pool, name string) string { return bridgedPrefix + pool + "/" + carriedName(name) }

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// carriedName returns a name that DNS can carry: the given one, or else what is
// legible of it and a hash. Every bridge derives the same.
func carriedName(name string) string {
	if _, err := MemberName(name); err == nil {
		return name
	}
	legible := strings.Trim(fmt.Sprintf("%.48s", notAlphanumeric.ReplaceAllString(name, "-")), "-")
	return fmt.Sprintf("%s-%.4x", cmp.Or(legible, "member"), sha256.Sum256([]byte(name)))
}

// splitBridgedKey returns the pool and the member's listed name.
func splitBridgedKey(key string) (pool, name string, ok bool) {
	pool, name, _ = strings.Cut(strings.TrimPrefix(key, bridgedPrefix), "/")
	pool, poolErr := PoolName(pool)
	name, nameErr := MemberName(name)
	return pool, name, poolErr == nil && nameErr == nil
}

// decodeBridged holds a bridge's report to the rules of local tags and
// registrations. A part that breaks them counts as absent.
func decodeBridged(value []byte) (v bridgedValue, ok bool) {
	if cbor.Unmarshal(value, &v) != nil || CheckAddress(v.Addr.Addr()) != nil {
		return v, false
	}
	v.Addr = netip.AddrPortFrom(v.Addr.Addr().Unmap(), v.Addr.Port())
	if maps.DeleteFunc(v.Tags, badTag); len(v.Tags) == 0 {
		v.Tags = noPairs
	}
	for id, spec := range v.Instances {
		spec.ID = id
		if spec, err := spec.Normalize(); err == nil && spec.ID == id {
			v.Instances[id] = spec
		} else {
			delete(v.Instances, id)
		}
	}
	return v, true
}

// CheckAddress reports why a bridged member at this address cannot be listed.
func CheckAddress(addr netip.Addr) error {
	if _, err := normalAddress(addr.String()); err != nil {
		return fmt.Errorf("its address (%s) cannot be dialled from another host", addr)
	}
	return nil
}

func badTag(key, value string) bool { return checkPair("tag", key, value) != nil }

func (v bridgedValue) status() api.Status { return shownStatus(v.Status) }
