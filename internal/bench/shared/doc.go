// Package shared races shared values against etcd, and consumer groups against
// NATS JetStream, on real processes. It uses each program as any client would.
package shared
