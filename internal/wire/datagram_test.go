package wire

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/swimd/swimd/swim"
)

var oldKey, newKey = bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 16)

func TestOnlyAnInstalledKeyAndTheSameClusterOpenADatagram(t *testing.T) {
	datagram := NewSealer([][]byte{oldKey}, "prod").Seal([]byte("secret"), DefaultDatagram)[0]
	if bytes.Contains(datagram, []byte("secret")) {
		t.Fatal("the packet is in the clear")
	}
	for name, tc := range map[string]struct {
		sealer *Sealer
		want   error
	}{
		"the same":        {NewSealer([][]byte{oldKey}, "prod"), nil},
		"a second key":    {NewSealer([][]byte{newKey, oldKey}, "prod"), nil},
		"another key":     {NewSealer([][]byte{newKey}, "prod"), ErrNotOurs},
		"another cluster": {NewSealer([][]byte{oldKey}, "test"), ErrNotOurs},
	} {
		if _, err := tc.sealer.Open(datagram, new(Pieces)); !errors.Is(err, tc.want) {
			t.Errorf("%s: %v, want %v", name, err, tc.want)
		}
	}
}

func TestAnyChangeOrCutSpoilsADatagram(t *testing.T) {
	sealer := NewSealer([][]byte{oldKey}, "prod")
	datagram := sealer.Seal([]byte("packet"), DefaultDatagram)[0]
	for i := range datagram {
		changed := slices.Clone(datagram)
		changed[i] ^= 3
		for _, spoiled := range [][]byte{changed, datagram[:i]} {
			if _, err := sealer.Open(spoiled, new(Pieces)); err == nil {
				t.Fatalf("%x opened", spoiled)
			}
		}
	}
}

func TestLargePacketArrivesInPiecesInAnyOrder(t *testing.T) {
	sealer := NewSealer([][]byte{oldKey}, "prod")
	rapid.Check(t, func(t *rapid.T) {
		packet := bytes.Repeat([]byte("0123456"), rapid.IntRange(1, 3000).Draw(t, "size"))
		limit := rapid.IntRange(500, 1500).Draw(t, "limit")
		datagrams := sealer.Seal(packet, limit)
		if count, size := Datagrams(len(packet), limit); count != len(datagrams) || size != len(slices.Concat(datagrams...)) {
			t.Fatalf("%d datagrams and %d bytes were foretold wrongly", count, size)
		}
		var pieces Pieces
		var got []byte
		for _, datagram := range rapid.Permutation(datagrams).Draw(t, "order") {
			if got != nil || len(datagram) > limit {
				t.Fatalf("a datagram of %d bytes, with %d already put together", len(datagram), len(got))
			}
			got, _ = sealer.Open(datagram, &pieces)
		}
		if !bytes.Equal(got, packet) {
			t.Fatalf("%d bytes arrived, of %d", len(got), len(packet))
		}
	})
}

func TestFieldsOfALaterReleaseAreSkipped(t *testing.T) {
	type laterPing struct {
		To    uint64 `cbor:"1,keyasint"`
		Later string `cbor:"90,keyasint"`
	}
	later, err := cbor.Marshal(struct {
		From  uint64    `cbor:"1,keyasint"`
		Ping  laterPing `cbor:"6,keyasint"`
		Later []int     `cbor:"99,keyasint"`
	}{7, laterPing{8, "x"}, []int{1}})
	if err != nil {
		t.Fatal(err)
	}
	if p, err := Decode(later); err != nil || p.From != 7 || p.Ping.To != 8 {
		t.Fatalf("%+v, %v", p, err)
	}
}

func TestImpossibleRecordsAreRefused(t *testing.T) {
	for name, u := range map[string]*swim.Update{
		"none at all":      nil,
		"a false ID":       {ID: 1, Name: "a", Data: swim.Data{Version: 1}},
		"unknown status":   {State: swim.State{Status: swim.Removed + 1}},
		"unsorted entries": {Data: swim.Data{Base: 1, Version: 2, Entries: []*swim.Entry{{Key: "b"}, {Key: "a"}}}},
	} {
		encoded, err := cbor.Marshal(swim.Message{About: []*swim.Update{u}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Decode(encoded); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
