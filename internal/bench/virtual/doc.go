// Package virtual races swimd against the memberlist library in virtual time,
// at sizes that no one machine could run for real. swimd runs in internal/sim
// and memberlist under testing/synctest; one sim.Network decides the fate of
// the packets of both. Neither is charged for its CPU time.
package virtual
