package api

import "time"

// ItemType says what an item of the feed reports.
type ItemType string

// The types of item. A reader should skip those that it does not know.
const (
	// Snapshot replaces whatever the reader holds.
	Snapshot ItemType = "snapshot"

	MemberJoined  ItemType = "member.joined"  // a new member, or a new run of one that had failed or left
	MemberSuspect ItemType = "member.suspect" // silent, but still answered for
	MemberAlive   ItemType = "member.alive"   // no longer suspect or failed
	MemberFailed  ItemType = "member.failed"
	MemberLeft    ItemType = "member.left"
	MemberUpdated ItemType = "member.updated" // anything but its status changed
	MemberRemoved ItemType = "member.removed" // no longer listed

	ServiceUp      ItemType = "service.up"      // an instance entered the answers
	ServiceDown    ItemType = "service.down"    // it left them; Instance.Reason says why
	ServiceUpdated ItemType = "service.updated" // it changed, and is still healthy

	ValueSet     ItemType = "kv.set"     // a shared value, or the set of versions that conflict with it, changed
	ValueDeleted ItemType = "kv.deleted" // the key no longer exists

	Event ItemType = "event" // a published event
	Gap   ItemType = "gap"   // published events that the stream cannot have
)

// Item is one line of the feed.
type Item struct {
	Type ItemType `json:"type"`
	// Lamport is the time at which the member named by Origin made the change.
	// A derived item has its cause's stamp, and a snapshot the highest so far.
	Lamport uint64 `json:"lamport"`
	Origin  string `json:"origin"`
	// Time is when the answering agent learned of the change, by its own clock.
	Time time.Time `json:"time"`

	Member   *Member   `json:"member,omitempty"`
	Instance *Instance `json:"instance,omitempty"`

	// Members, Instances and Values are a snapshot's listed members, healthy
	// instances and shared values. Each is nil only if it was not asked for.
	Members   []*Member   `json:"members,omitzero"`
	Instances []*Instance `json:"instances,omitzero"`
	Values    []Value     `json:"values,omitzero"`

	// ID, Topic, Seq and Content are a published event's. Seq counts the events of one run of its origin.
	ID    string `json:"id,omitempty"`
	Topic string `json:"topic,omitempty"`
	Seq   uint64 `json:"seq,omitempty"`
	Content

	// Data, Version and Conflicts are a shared value's, as in Winner. Its key is Content's.
	Data
	Version   string `json:"version,omitempty"`
	Conflicts int    `json:"conflicts,omitempty"`

	// Receipt is set on a consumer's stream, where it acknowledges the item. Attempt counts from 1 there.
	Receipt string `json:"receipt,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// AckTimeout is the group's, as it was when the item was delivered.
	AckTimeout Duration `json:"ack_timeout,omitempty"`

	// Reason and Missed are a gap's. Missed is empty where the events are not known.
	Reason GapReason `json:"reason,omitempty"`
	Missed []Missed  `json:"missed,omitempty"`
}
