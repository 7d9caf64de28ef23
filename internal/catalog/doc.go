// Package catalog owns what members' records mean: tags, instances, health,
// draining, and the members of bridged pools. It validates them, encodes them as
// the entries that the protocol gossips, and turns the protocol's changes into
// immutable snapshots for DNS and HTTP, and into items for the feed.
//
// It does no I/O and starts no goroutine. Whatever it returns is shared
// between readers and must not be modified.
package catalog
