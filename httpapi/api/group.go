package api

import (
	"fmt"
	"strings"
	"time"
)

// The limits and defaults of consumer groups.
const (
	MaxGroups      = 1000
	MaxGroupName   = 63
	MaxGroupTopics = 1000
	// MaxConsumers bounds one group's consumers on one member.
	MaxConsumers = 1000
	// DefaultWindow is how many items a consumer may hold unacknowledged.
	DefaultWindow = 1024
	MaxWindow     = 16384
	// MaxReceipts bounds one ack or nack.
	MaxReceipts = MaxWindow

	DefaultAckTimeout = 30 * time.Second
	MinAckTimeout     = 10 * time.Millisecond
	MaxAckTimeout     = 24 * time.Hour
)

// ConsumerHeader holds the id of the consumer that a group's stream is.
const ConsumerHeader = "Swimd-Consumer"

// DeadLetters begins the topic of an event that a group has given up: dead-letter.GROUP.TOPIC.
const DeadLetters = "dead-letter."

// Group is a consumer group, as the answering agent knows it.
type Group struct {
	Name string `json:"name"`
	// Topics are patterns, in lower case and sorted. A group that has only had settings has none.
	Topics     []string `json:"topics"`
	AckTimeout Duration `json:"ack_timeout"`
	// MaxAttempts is 0 where retries go on for ever.
	MaxAttempts int `json:"max_attempts"`
	// Lag counts the events of its topics that are not acknowledged, those in flight included.
	Lag uint64 `json:"lag"`
	// Consumers counts the instances on each live member that has any.
	Consumers map[string]int `json:"consumers"`
	// InFlight and Retrying count the events that this agent's consumers hold, and those that wait here for another try.
	InFlight int `json:"in_flight"`
	Retrying int `json:"retrying"`
}

// CountConsumers adds up the consumers on all members.
func (g Group) CountConsumers() (count int) {
	for _, n := range g.Consumers {
		count += n
	}
	return count
}

// GroupSettings is the body of PUT /v1/groups/{group}. What it leaves out stays as it is.
type GroupSettings struct {
	Topics      []string  `json:"topics,omitempty"`
	AckTimeout  *Duration `json:"ack_timeout,omitempty"`
	MaxAttempts *int      `json:"max_attempts,omitempty"`
}

// Receipts is the body of an ack or a nack.
type Receipts struct {
	Receipts []string `json:"receipts"`
}

// CheckGroup returns why a name cannot be a group's, or nil. Case is ignored in names.
func CheckGroup(name string) error {
	if len(name) == 0 || len(name) > MaxGroupName {
		return fmt.Errorf("a group's name has 1 to %d bytes, not %d", MaxGroupName, len(name))
	}
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:") != "" || strings.Trim(name, ".") == "" {
		return fmt.Errorf("%q is not a group's name: use letters, digits and - _ . : as in billing-v2", name)
	}
	return nil
}
