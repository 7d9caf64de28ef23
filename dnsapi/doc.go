// Package dnsapi answers DNS questions about services and members from a
// catalog's snapshots, over UDP and TCP.
//
// It is authoritative only: it never forwards a question, opens a socket or
// writes to the catalog.
//
// A query is read by query.go, its name resolved to records by zone.go, and
// those packed once with miekg/dns by packed.go. The packed answer is cached for
// as long as its snapshot is current. Each reply, made by reply.go, is a copy of
// it with the asker's id and spelling, and its records in a newly drawn order.
//
// docs/dns.md lists the names and the rules.
package dnsapi
