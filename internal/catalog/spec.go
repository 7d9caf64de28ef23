package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultWeight is the weight of an instance that was registered without one.
const DefaultWeight = 100

const (
	maxInstances     = 1000
	maxTagBytes      = 16 << 10
	maxInstanceBytes = 4 << 10
	maxReasonBytes   = 1 << 10
)

// ErrTooLarge matches the errors that state a size and its limit.
var ErrTooLarge = errors.New("too large")

type sizeError string

func (e sizeError) Error() string      { return string(e) }
func (sizeError) Is(target error) bool { return target == ErrTooLarge }

// Spec is an instance as its own member describes it. The types are wide so
// that Normalize, and not a decoder, refuses a value and says why.
type Spec struct {
	ID string `cbor:"-"`
	// Name is the service's. It defaults to ID.
	Name string `cbor:"1,keyasint,omitempty"`
	Port int    `cbor:"2,keyasint,omitempty"`
	// Protocol is "tcp", the default, or "udp".
	Protocol string `cbor:"3,keyasint,omitempty"`
	// Address is an IP address, or empty for the member's.
	Address string            `cbor:"4,keyasint,omitempty"`
	Tags    []string          `cbor:"5,keyasint,omitempty"`
	Meta    map[string]string `cbor:"6,keyasint,omitempty"`
	// Weight may be 0, so it is the caller that applies DefaultWeight.
	Weight   int `cbor:"7,keyasint,omitempty"`
	Priority int `cbor:"8,keyasint,omitempty"`
}

// Normalize returns s with defaults filled in and one spelling for each value,
// or the reason why it cannot be served.
func (s Spec) Normalize() (Spec, error) {
	var err error
	if s.ID, err = InstanceID(s.ID); err != nil {
		return Spec{}, err
	}
	if s.Name, err = serviceLabel("service name", cmp.Or(s.Name, s.ID)); err != nil {
		return Spec{}, err
	}
	if s.Name == MembersService {
		return Spec{}, fmt.Errorf("service name %q is taken by the list of members; choose another", s.Name)
	}
	if s.Protocol, err = normalProtocol(s.Protocol); err != nil {
		return Spec{}, err
	}
	if s.Address, err = normalAddress(s.Address); err != nil {
		return Spec{}, err
	}
	if s.Tags, err = normalTags(s.Tags); err != nil {
		return Spec{}, err
	}
	if err = cmp.Or(
		checkRange("port", s.Port, 1, math.MaxUint16),
		checkRange("weight", s.Weight, 0, math.MaxUint8),
		checkRange("priority", s.Priority, 0, math.MaxUint16),
		checkSize("the instance's tags and meta", len(strings.Join(s.Tags, ""))+pairBytes(s.Meta), maxInstanceBytes),
		checkPairs("meta", s.Meta),
	); err != nil {
		return Spec{}, err
	}
	return s, nil
}

// CheckTags reports why a member cannot have these tags.
func CheckTags(tags map[string]string) error {
	return cmp.Or(checkSize("the member's tags", pairBytes(tags), maxTagBytes), checkPairs("tag", tags))
}

// CheckInstanceCount reports why a member cannot have n instances.
func CheckInstanceCount(n int) error {
	if n > maxInstances {
		return sizeError(fmt.Sprintf("this member would have %d instances and the limit is %d; deregister some", n, maxInstances))
	}
	return nil
}

// CheckDrainReason reports why a reason for draining cannot be gossiped.
func CheckDrainReason(reason string) error {
	return cmp.Or(checkSize("the reason", len(reason), maxReasonBytes), checkText("the reason", reason))
}

func normalProtocol(protocol string) (string, error) {
	switch strings.ToLower(protocol) {
	case "", "tcp":
		return "tcp", nil
	case "udp":
		return "udp", nil
	}
	return "", fmt.Errorf("protocol %.20q is unknown; use tcp or udp", protocol)
}

func normalAddress(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	addr, err := netip.ParseAddr(address)
	if err != nil {
		return "", fmt.Errorf("address %.64q is not an IP address; give one without a port, or none to use the member's", address)
	}
	if addr.Zone() != "" || addr.Unmap().IsUnspecified() || addr.IsMulticast() {
		return "", fmt.Errorf("address %.64q cannot be dialled from another host; give one that can, or none to use the member's", address)
	}
	return addr.Unmap().String(), nil
}

func normalTags(tags []string) ([]string, error) {
	var normal []string
	for _, tag := range tags {
		tag, err := serviceLabel("service tag", tag)
		if err != nil {
			return nil, err
		}
		normal = append(normal, tag)
	}
	slices.Sort(normal)
	return slices.Compact(normal), nil
}

func checkRange(what string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s %d is out of range; give %d to %d", what, n, least, most)
	}
	return nil
}

func checkSize(what string, size, limit int) error {
	if size > limit {
		return sizeError(fmt.Sprintf("%s would take %d bytes and the limit is %d (%d KiB); use less text", what, size, limit, limit>>10))
	}
	return nil
}

func checkText(what, text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8 text: %.64q; encode it, as base64 for example", what, text)
	}
	return nil
}

func checkPairs(what string, pairs map[string]string) error {
	for key, value := range pairs {
		if err := checkPair(what, key, value); err != nil {
			return err
		}
	}
	return nil
}

// checkPair accepts what reads back unambiguously as key=value.
func checkPair(what, key, value string) error {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == '=' || unicode.IsControl(r) }) {
		return fmt.Errorf("%s key %.64q cannot be used; give one that is not empty and has no = or control character", what, key)
	}
	return cmp.Or(checkText(what+" key", key), checkText(what+" value", value))
}

func pairBytes(pairs map[string]string) int {
	size := 0
	for key, value := range pairs {
		size += len(key) + len(value)
	}
	return size
}
