package eventlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/disseminate"
)

// A segment's file is a row of frames: a head, and then records. Each frame is
//
//	checksum of the rest (4 bytes), length of the CBOR (4), position (8), Unix nanoseconds (8), CBOR
//
// Zeros may follow the last one.
const (
	frameHeader = 24
	// maxFrame is far above any record, and tells a damaged length from a frame cut short.
	maxFrame = 32 << 20
	// minSegment is what even the smallest file takes on a disk.
	minSegment = 4 << 10
	readBuffer = 32 << 10
)

var (
	errTorn    = errors.New("the frames end, perhaps within one")
	errDamaged = errors.New("a frame is damaged")
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// unreadable reports whether reading again would fail again.
func unreadable(err error) bool {
	return errors.Is(err, errTorn) || errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist)
}

func segmentName(serial uint64) string { return fmt.Sprintf("%016x.log", serial) }

// segment is a file as far as it was durable at some time. It is a disseminate.Segment.
type segment struct {
	path    string
	history History
	first   uint64
	size    int64
}

type head struct {
	History History                 `cbor:"1,keyasint"`
	Start   *disseminate.Checkpoint `cbor:"2,keyasint"`
}

type frame struct {
	position uint64
	time     time.Time
	// cbor holds until the next frame is read.
	cbor []byte
	// end is the offset after it.
	end int64
}

func appendFrame[T head | disseminate.Record](buf *bytes.Buffer, position uint64, at time.Time, v *T) {
	start := buf.Len()
	buf.Write(make([]byte, frameHeader))
	if err := cbor.MarshalToBuffer(v, buf); err != nil {
		panic(err) // the types are fixed, and all of them can be encoded
	}
	f := buf.Bytes()[start:]
	binary.BigEndian.PutUint32(f[4:], uint32(len(f)-frameHeader))
	binary.BigEndian.PutUint64(f[8:], position)
	binary.BigEndian.PutUint64(f[16:], uint64(at.UnixNano()))
	binary.BigEndian.PutUint32(f, checksum(f[4:]))
}

// frameBuffers pass from one segment to the next, since a segment may hold only a frame or two.
type frameBuffers struct {
	in    *bufio.Reader
	frame []byte
}

var spareBuffers = sync.Pool{New: func() any { return &frameBuffers{in: bufio.NewReaderSize(nil, readBuffer)} }}

// frames yields the frames from an offset on. An error is the last that it yields.
func (s *segment) frames(offset int64) iter.Seq2[frame, error] {
	return func(yield func(frame, error) bool) {
		file, err := os.Open(s.path)
		if err != nil {
			yield(frame{}, err)
			return
		}
		defer file.Close()
		buffers := spareBuffers.Get().(*frameBuffers)
		defer spareBuffers.Put(buffers)
		buffers.in.Reset(io.NewSectionReader(file, offset, s.size-offset))
		for offset < s.size {
			data, err := readFrame(buffers.in, buffers.frame, s.size-offset)
			if err != nil {
				yield(frame{}, err)
				return
			}
			buffers.frame = data
			offset += int64(len(data))
			at := time.Unix(0, int64(binary.BigEndian.Uint64(data[16:])))
			if !yield(frame{binary.BigEndian.Uint64(data[8:]), at, data[frameHeader:], offset}, nil) {
				return
			}
		}
	}
}

func readFrame(in *bufio.Reader, buf []byte, left int64) ([]byte, error) {
	header, err := in.Peek(frameHeader)
	if err == nil {
		length := binary.BigEndian.Uint32(header[4:])
		if length > maxFrame {
			return nil, errDamaged
		} else if int64(frameHeader+length) > left {
			return nil, errTorn
		}
		buf = slices.Grow(buf[:0], int(frameHeader+length))[:frameHeader+length]
		_, err = io.ReadFull(in, buf)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errTorn
	case err == nil && binary.BigEndian.Uint32(buf) != checksum(buf[4:]):
		// A write that was cut short leaves the zeros that were there.
		if rest, _ := in.Peek(frameHeader); buf[len(buf)-1] == 0 && len(bytes.Trim(rest, "\x00")) == 0 {
			return nil, errTorn
		}
		return nil, errDamaged
	}
	return buf, err
}

// entry reads the record that should be at this position. A sound frame in the wrong place is damage too.
func (f frame) entry(position uint64) (Entry, error) { return f.entryBy(decodeWhole, position) }

type decoder func([]byte, *disseminate.Record) error

func decodeWhole(data []byte, r *disseminate.Record) error { return cbor.Unmarshal(data, r) }

func (f frame) entryBy(decode decoder, position uint64) (Entry, error) {
	r := new(disseminate.Record)
	if f.position != position || decode(f.cbor, r) != nil || (r.Batch == nil) == (r.Gap == nil) || r.Len() == 0 {
		return Entry{}, errDamaged
	}
	return Entry{r, f.position, f.time}, nil
}

func (s *segment) head() (h head, _ error) {
	for f, err := range s.frames(0) {
		if err == nil && (cbor.Unmarshal(f.cbor, &h) != nil || h.Start == nil || h.Start.Position > math.MaxInt64) {
			return head{}, errDamaged
		}
		return h, err
	}
	return h, errTorn
}

// records yields the frames after the head, from an offset that is 0 or a frame's end.
func (s *segment) records(offset int64) iter.Seq2[frame, error] {
	return func(yield func(frame, error) bool) {
		isHead := offset == 0
		for f, err := range s.frames(offset) {
			if (!isHead || err != nil) && !yield(f, err) {
				return
			}
			isHead = false
		}
	}
}

func (s *segment) Bytes() int64 { return max(s.size, minSegment) }

func (s *segment) Start() (*disseminate.Checkpoint, error) {
	h, err := s.head()
	if unreadable(err) {
		err = nil
	}
	return h.Start, err
}

func (s *segment) Records() iter.Seq2[*disseminate.Record, error] { return s.decoded(decodeWhole) }

func (s *segment) decoded(decode decoder) iter.Seq2[*disseminate.Record, error] {
	return func(yield func(*disseminate.Record, error) bool) {
		position := s.first
		for f, err := range s.records(0) {
			var entry Entry
			if err == nil {
				entry, err = f.entryBy(decode, position)
			}
			if unreadable(err) || !yield(entry.Record, err) || err != nil {
				return
			}
			position = entry.End()
		}
	}
}
