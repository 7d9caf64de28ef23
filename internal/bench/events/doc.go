// Package events races published events on real processes: their spread against
// Serf's user events, and their throughput against NATS JetStream. It uses each
// program as any client would.
package events
