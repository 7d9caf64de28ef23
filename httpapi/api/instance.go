package api

import (
	"net/netip"
	"slices"
)

// Instance is one copy of a service. Member and ID identify it.
type Instance struct {
	ID      string `json:"id"`
	Service string `json:"service"`
	Member  string `json:"member"`
	// Address is the member's, unless OwnAddress is set.
	Address netip.Addr `json:"address"`
	// The small fields stay together: they share one word, in each of thousands of instances.
	Port       uint16 `json:"port"`
	Priority   uint16 `json:"priority"`
	Weight     uint8  `json:"weight"`
	OwnAddress bool   `json:"own_address,omitempty"`
	// Healthy says whether the instance is in answers. If not, Reason says why.
	Healthy bool   `json:"healthy"`
	Reason  Reason `json:"reason,omitempty"`
	// Protocol is "tcp" or "udp".
	Protocol string `json:"protocol"`
	// Tags is sorted. Neither it nor Meta is ever nil.
	Tags []string          `json:"tags"`
	Meta map[string]string `json:"meta"`
	// Source names the bridged pool whose tags gave the instance. It is empty for a registered one.
	Source string `json:"source,omitempty"`
}

// HasTag reports whether the instance has this tag, which must be in lower case.
func (i *Instance) HasTag(tag string) bool { return slices.Contains(i.Tags, tag) }

// Reason says why an instance is not healthy.
type Reason string

// The reasons. Deregistered appears only in the feed.
const (
	ReasonCheck        Reason = "check not passing"
	ReasonDraining     Reason = "member draining"
	ReasonFailed       Reason = "member failed"
	ReasonLeft         Reason = "member left"
	ReasonDeregistered Reason = "deregistered"
)

// Service counts the instances that share a name.
type Service struct {
	Name      string `json:"name"`
	Instances int    `json:"instances"`
	Healthy   int    `json:"healthy"`
}
