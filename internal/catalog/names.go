package catalog

import (
	"errors"
	"fmt"
	"strings"
)

const (
	maxLabel = 63
	// A service name or tag is also asked for with an underscore before it.
	maxServiceLabel = maxLabel - 1
	// NAME.node.swim.internal must fit the 253 characters of a DNS name.
	maxMemberName = 253 - len(".node.swim.internal")
	maxInstanceID = 128
)

// MembersService is the service name under which DNS lists the members
// themselves. No instance may take it.
const MembersService = "swimd"

// MemberName returns a member's name in the one spelling that the cluster uses.
func MemberName(name string) (string, error) {
	return HostName("member name", name, maxMemberName)
}

// HostName returns a dotted name of at most limit characters in lower case and
// without a final dot. An error calls the name what.
func HostName(what, name string, limit int) (string, error) {
	name = strings.TrimSuffix(name, ".")
	if err := checkLength(what, name, limit); err != nil {
		return "", err
	}
	for label := range strings.SplitSeq(name, ".") {
		if err := checkLabel(label); err != nil {
			return "", fmt.Errorf("%s %q cannot be used in DNS: %w", what, name, err)
		}
	}
	return strings.ToLower(name), nil
}

// InstanceID returns an instance's id in lower case. An id never appears in
// DNS, but it does in URLs.
func InstanceID(id string) (string, error) {
	if err := checkLength("instance id", id, maxInstanceID); err != nil {
		return "", err
	}
	if r, found := strayRune(id, "-_.:@"); found {
		return "", fmt.Errorf("instance id %q contains %q; use only letters, digits and - _ . : @", id, r)
	}
	if strings.Trim(id, ".") == "" {
		return "", fmt.Errorf("instance id %q is only dots; add a letter or digit", id)
	}
	return strings.ToLower(id), nil
}

// serviceLabel returns a service's name or tag in lower case.
func serviceLabel(what, label string) (string, error) {
	if err := checkLength(what, label, maxServiceLabel); err != nil {
		return "", err
	}
	if err := checkLabel(label); err != nil {
		return "", fmt.Errorf("%s %q cannot be used in DNS: %w", what, label, err)
	}
	if label[0] == '_' {
		return "", fmt.Errorf("%s %q starts with an underscore; leave it out, DNS questions add their own", what, label)
	}
	return strings.ToLower(label), nil
}

func checkLength(what, name string, limit int) error {
	switch {
	case name == "":
		return fmt.Errorf("%s is empty; give one", what)
	case len(name) > limit:
		return fmt.Errorf("%s %.20q... is %d bytes long and the limit is %d; shorten it", what, name, len(name), limit)
	}
	return nil
}

// checkLabel accepts what resolvers accept in a host name. The wire could carry
// more, but glibc and Go drop records that use it.
func checkLabel(label string) error {
	if r, found := strayRune(label, "-_"); found {
		return fmt.Errorf("it contains %q; use only letters, digits, hyphens and underscores", r)
	}
	switch {
	case label == "":
		return errors.New("it has an empty label; remove the extra dot")
	case len(label) > maxLabel:
		return fmt.Errorf("it has a label of %d bytes and the limit is %d; shorten it", len(label), maxLabel)
	case label[0] == '-' || label[len(label)-1] == '-':
		return errors.New("a label may not start or end with a hyphen; remove it")
	}
	return nil
}

// strayRune finds a character that is no ASCII letter or digit, nor in punctuation.
func strayRune(s, punctuation string) (rune, bool) {
	for _, r := range s {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alphanumeric && !strings.ContainsRune(punctuation, r) {
			return r, true
		}
	}
	return 0, false
}
