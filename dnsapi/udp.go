package dnsapi

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	// batchSize is how many datagrams one system call moves, if that many are waiting.
	batchSize = 32
	// udpQueueBytes is asked of the kernel, so that a burst of queries waits and is not dropped.
	udpQueueBytes = 1 << 20
)

// serveUDP answers from one goroutine: nearly all of a query's cost is the
// kernel's, and more readers of one socket would only add wake-ups.
func (s *Server) serveUDP(conn *net.UDPConn) error {
	_ = conn.SetReadBuffer(udpQueueBytes) // the default also works
	controlSize, err := askForDestinations(conn)
	if err != nil {
		return err
	}
	queries, replies := make([]ipv4.Message, batchSize), make([]ipv4.Message, batchSize)
	for i := range queries {
		queries[i] = ipv4.Message{Buffers: [][]byte{make([]byte, maxQuerySize)}, OOB: make([]byte, controlSize)}
		replies[i].Buffers = make([][]byte, 1)
	}
	batches := ipv4.NewPacketConn(conn) // its batch calls serve either family
	r := s.newResponder(false)
	for {
		n, err := batches.ReadBatch(queries, 0)
		if err != nil {
			return fmt.Errorf("read DNS queries on %s: %w", conn.LocalAddr(), err)
		}
		due := 0
		for i := range n {
			if r.respondToDatagram(&replies[due], &queries[i]) {
				s.count(replies[due].Buffers[0])
				due++
			}
		}
		for unsent := replies[:due]; len(unsent) > 0; {
			// A reply that cannot be sent is skipped: its client will ask again.
			sent, _ := batches.WriteBatch(unsent, 0)
			unsent = unsent[max(sent, 1):]
		}
	}
}

func (r *responder) respondToDatagram(reply, query *ipv4.Message) bool {
	client, ok := query.Addr.(*net.UDPAddr)
	if !ok {
		return false
	}
	reply.Buffers[0] = r.respond(reply.Buffers[0], query.Buffers[0][:query.N], client.AddrPort().Addr())
	reply.Addr, reply.OOB = client, sourceControl(query.OOB[:query.NN])
	return len(reply.Buffers[0]) > 0
}

// askForDestinations makes a wildcard socket report which address each query
// was sent to, and returns the size of that report. Clients ignore a reply
// from any other address.
func askForDestinations(conn *net.UDPConn) (int, error) {
	if !conn.LocalAddr().(*net.UDPAddr).IP.IsUnspecified() {
		return 0, nil
	}
	err4 := ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	err6 := ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	if err4 != nil && err6 != nil {
		return 0, fmt.Errorf("serve DNS on all interfaces: %w; give one address instead", errors.Join(err4, err6))
	}
	return len(ipv4.NewControlMessage(ipv4.FlagDst)) + len(ipv6.NewControlMessage(ipv6.FlagDst)), nil
}

// sourceControl turns a report of a query's destination into the control
// message that sends the reply from there.
func sourceControl(report []byte) []byte {
	if len(report) == 0 {
		return nil
	}
	var v4 ipv4.ControlMessage
	if v4.Parse(report) == nil && v4.Dst != nil {
		return (&ipv4.ControlMessage{Src: v4.Dst}).Marshal()
	}
	var v6 ipv6.ControlMessage
	if v6.Parse(report) == nil && v6.Dst != nil {
		return (&ipv6.ControlMessage{Src: v6.Dst}).Marshal()
	}
	return nil
}
