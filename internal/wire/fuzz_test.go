package wire

import (
	"bytes"
	"net/netip"
	"testing"

	"github.com/swimd/swimd/internal/fuzztest"
	"github.com/swimd/swimd/internal/node"
	"github.com/swimd/swimd/swim"
)

// FuzzDatagrams takes each input as a stranger's datagram, and then as a member's packet and as one of its pieces.
func FuzzDatagrams(f *testing.F) {
	var packet bytes.Buffer
	Encode(&packet, &node.Packet{From: 1, Detection: swim.Message{
		Ping: &swim.Ping{To: 2, Seq: 3},
		About: []*swim.Update{{
			ID: swim.IDOf("a"), Name: "a", Addr: netip.MustParseAddrPort("[fd00::1]:7950"),
			Data: swim.Data{Version: 1, Entries: []*swim.Entry{{Key: "tzone", Value: []byte("a"), Version: 1}}},
		}},
	}})
	thirds := cut(packet.Bytes(), pieceHeader+packet.Len()/3+1)
	f.Add(thirds[2], thirds[0], thirds[1])
	f.Add(packet.Bytes(), thirds[0], thirds[0])
	sealer := NewSealer([][]byte{oldKey, newKey}, "prod")
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		fuzztest.BoundAllocation(t, 4<<20+1000*(len(first)+len(second)+len(third)))
		var pieces Pieces
		for _, data := range [][]byte{first, second, third} {
			if _, err := sealer.Open(data, &pieces); err == nil {
				t.Fatalf("opened %x, which nobody sealed", data)
			}
			for _, kind := range []byte{wholePacket, onePiece} {
				plain, err := sealer.Open(sealer.seal(kind, data), &pieces)
				if err != nil {
					t.Fatal(err)
				}
				survivesRelay(t, plain)
			}
		}
	})
}

// survivesRelay checks that a packet which we accept is one that the next member accepts from us, unchanged.
func survivesRelay(t *testing.T, data []byte) {
	p, err := Decode(data)
	if err != nil {
		return
	}
	var once, twice bytes.Buffer
	Encode(&once, p)
	if p, err = Decode(once.Bytes()); err != nil {
		t.Fatalf("accepted %x, but not as we would send it on: %v", data, err)
	}
	if Encode(&twice, p); !bytes.Equal(once.Bytes(), twice.Bytes()) {
		t.Fatalf("%x became %x", once.Bytes(), twice.Bytes())
	}
}
