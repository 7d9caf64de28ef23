// Package bridgetest stands in for a memberlist pool too large to run, in tests
// and benchmarks. The product never imports it.
package bridgetest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// Push tells an unencrypted memberlist node of live members m0, m1 and so on, in one state
// exchange. All have one address and the same metadata, which counts if the incarnation is higher than before.
func Push(to string, at netip.AddrPort, count, incarnation int, meta string) error {
	const pushPull = 6
	message := bytes.NewBuffer([]byte{pushPull})
	encoder := codec.NewEncoder(message, new(codec.MsgpackHandle))
	encoder.MustEncode(struct{ Nodes int }{count})
	for i := range count {
		encoder.MustEncode(struct {
			Name              string
			Addr, Meta, Vsn   []byte
			Port, Incarnation int
		}{fmt.Sprint("m", i), at.Addr().AsSlice(), []byte(meta), []byte{1, 5, 2, 0, 0, 0}, int(at.Port()), incarnation})
	}
	conn, err := net.Dial("tcp", to)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := message.WriteTo(conn); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // its own state
	return nil
}
