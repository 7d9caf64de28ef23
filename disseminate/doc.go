// Package disseminate spreads changes through the cluster in three ways: a
// push down a tree the moment a change is made, piggybacking on pings and
// acks, and repair when digests stay different. It also owns the Lamport clock,
// and the storing, spreading and causal delivery of published events and notes.
//
// It does no I/O, starts no goroutine and reads no clock. It reads the member
// table and never writes it: what it receives, the caller passes to swim.
package disseminate
