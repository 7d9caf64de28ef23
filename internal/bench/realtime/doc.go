// Package realtime races swimd against Serf as real processes, one to a
// network namespace. It sees the agents only as their users do.
package realtime
