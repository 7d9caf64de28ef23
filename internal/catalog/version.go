package catalog

import "sync/atomic"

// Version tells whether a snapshot is still current. It holds none of the
// snapshot's memory, so it can be stored beside whatever was made from it.
// The zero Version is never current.
type Version struct {
	changes *atomic.Uint64
	seen    uint64
}

func versionOf(changes *atomic.Uint64) Version { return Version{changes, changes.Load()} }

// Current costs one atomic load. Once false, it stays false.
func (v Version) Current() bool { return v.changes != nil && v.changes.Load() == v.seen }

// Version covers all members and instances. Take it before reading them.
func (c *Catalog) Version() Version { return versionOf(&c.changes) }
