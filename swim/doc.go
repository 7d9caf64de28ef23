// Package swim owns the member table and the failure detector.
//
// It does no I/O, starts no goroutine and reads no clock. The driver passes in
// packets, the outcomes of dials and the time, and the package acts only
// through the Host that it was given. Nothing here is safe for concurrent use,
// but a Member is immutable and may be handed to any goroutine.
//
// docs/protocol.md explains the algorithm. To follow a failure, read round.go,
// probe.go, ping.go and suspicion.go; a join, seeds.go, join.go and welcome.go;
// and a record, member.go, update.go and learn.go.
package swim
