package dnsapi

import (
	"container/list"
	"net"
	"sync"
)

// connections lists the open ones, the longest idle first. That one makes way
// for a newcomer, so idle clients cannot lock others out.
type connections struct {
	mu     sync.Mutex
	byIdle list.List
}

func (c *connections) add(conn net.Conn) *list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byIdle.PushBack(conn)
}

func (c *connections) used(place *list.Element) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byIdle.MoveToBack(place)
}

func (c *connections) close(place *list.Element) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byIdle.Remove(place).(net.Conn).Close()
}

func (c *connections) closeDownTo(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.byIdle.Len() > n {
		c.byIdle.Remove(c.byIdle.Front()).(net.Conn).Close()
	}
}
