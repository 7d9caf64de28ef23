package testport

import (
	"net/netip"
	"testing"

	"github.com/swimd/swimd/internal/transport"
)

func TestAReservedPortIsFreeForItsHolderAndRefusedToOthers(t *testing.T) {
	text, claim, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	defer claim.Close()
	addr := netip.MustParseAddrPort(text)
	if _, err := reserve(addr.Port()); err == nil {
		t.Errorf("%v was reserved twice", addr)
	}
	udp, tcp, err := transport.ListenBoth(addr)
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	tcp.Close()
	claim.Close()
	if _, err := reserve(addr.Port()); err == nil {
		t.Errorf("%v was reserved while in use for UDP", addr)
	}
}
