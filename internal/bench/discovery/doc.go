// Package discovery measures what it costs real agents to answer for services
// and to keep those answers true. It sees the agents only as their users do.
package discovery
