// Package wide times each feature through each interface, against a real agent
// in a small, a middling and a large cluster. It has no peer: what it judges is
// how a cost grows with the cluster. It needs no root, and sends only to loopback.
package wide
