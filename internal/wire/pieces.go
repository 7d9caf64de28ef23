package wire

import (
	"encoding/binary"
	"hash/crc64"
	"slices"
)

const (
	// pieceHeader is the packet's checksum, the piece's index and the count of pieces.
	pieceHeader = 8 + 2 + 2
	// maxPieces bounds a packet that goes by datagrams. A larger one needs a stream.
	maxPieces = 1024
	// maxUnfinished bounds the packets of which only some pieces have come.
	maxUnfinished = 8
)

// Datagrams returns how many datagrams of at most limit bytes Seal makes of a
// packet of this size, and their bytes in all.
func Datagrams(packet, limit int) (count, bytes int) {
	if packet+SealOverhead <= limit {
		return 1, packet + SealOverhead
	}
	room := limit - SealOverhead - pieceHeader
	if count = (packet + room - 1) / room; count > maxPieces {
		return 0, 0
	}
	return count, packet + count*(SealOverhead+pieceHeader)
}

// cut names the pieces by the packet's checksum, so that a resent packet fills the holes in its first try.
func cut(packet []byte, size int) [][]byte {
	count, _ := Datagrams(len(packet), size+SealOverhead)
	if count == 0 {
		return nil
	}
	sum := crc64.Checksum(packet, crc64.MakeTable(crc64.ECMA))
	var pieces [][]byte
	for chunk := range slices.Chunk(packet, size-pieceHeader) {
		piece := binary.BigEndian.AppendUint64(nil, sum)
		piece = binary.BigEndian.AppendUint16(piece, uint16(len(pieces)))
		piece = binary.BigEndian.AppendUint16(piece, uint16(count))
		pieces = append(pieces, append(piece, chunk...))
	}
	return pieces
}

// Pieces puts large packets together again. The zero value is ready to use, by one goroutine.
type Pieces struct {
	unfinished []*unfinished
}

type unfinished struct {
	sum     uint64
	chunks  [][]byte
	missing int
}

// add returns the packet that this piece completes, or nil.
func (p *Pieces) add(piece []byte) []byte {
	if len(piece) <= pieceHeader {
		return nil
	}
	sum, index, count := binary.BigEndian.Uint64(piece), int(binary.BigEndian.Uint16(piece[8:])), int(binary.BigEndian.Uint16(piece[10:]))
	if index >= count || count > maxPieces {
		return nil
	}
	i := slices.IndexFunc(p.unfinished, func(u *unfinished) bool { return u.sum == sum && len(u.chunks) == count })
	if i < 0 {
		if len(p.unfinished) == maxUnfinished {
			p.unfinished = slices.Delete(p.unfinished, 0, 1)
		}
		i = len(p.unfinished)
		p.unfinished = append(p.unfinished, &unfinished{sum: sum, chunks: make([][]byte, count), missing: count})
	}
	u := p.unfinished[i]
	if u.chunks[index] == nil {
		u.chunks[index] = piece[pieceHeader:]
		u.missing--
	}
	if u.missing > 0 {
		return nil
	}
	p.unfinished = slices.Delete(p.unfinished, i, i+1)
	return slices.Concat(u.chunks...)
}
