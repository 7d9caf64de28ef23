// Package bridge owns this agent's membership of Serf and memberlist pools. It
// joins them through their own libraries, and writes what it sees there into
// the agent's record, one entry for each member.
//
// Data runs one way: it tells a pool nothing of the cluster. Merging the
// reports of several bridges is the catalog's job.
package bridge
