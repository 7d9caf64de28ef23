// Package grouptest checks the promises of consumer groups from outside: it
// publishes numbered events to real agents, keeps a journal of what consumers
// do with them, and judges that journal. It knows nothing of how groups work.
package grouptest
