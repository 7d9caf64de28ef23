package disseminate

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

const (
	arcBits  = 4
	arcParts = 1 << arcBits
	maxDepth = 64 / arcBits

	// About how many bytes a swim.Version and a Split take on the wire.
	versionSize = 28
	splitSize   = 16 + 5*arcParts
)

// Arc is the part of the ring whose IDs share their first Depth hex digits with First.
type Arc struct {
	_     struct{} `cbor:",toarray"`
	First swim.ID
	Depth uint8
}

func (a Arc) last() swim.ID { return a.First | ^swim.ID(0)>>(arcBits*uint(a.Depth)) }

func (a Arc) part(i int) Arc {
	return Arc{First: a.First | swim.ID(i)<<(64-arcBits*uint(a.Depth+1)), Depth: a.Depth + 1}
}

// Split gives the fingerprints of the sixteen parts of an arc.
type Split struct {
	Arc    Arc              `cbor:"1,keyasint"`
	Hashes [arcParts]uint32 `cbor:"2,keyasint"`
}

// List gives the version of every member in an arc.
type List struct {
	Arc      Arc            `cbor:"1,keyasint"`
	Versions []swim.Version `cbor:"2,keyasint,omitempty"`
}

// Sync is one step of a sync. Two members narrow down the arcs in which they
// differ, and then send each other just the difference. Neither keeps any
// state, so a lost step costs only time.
type Sync struct {
	// Live is the sender's count of live members.
	Live int `cbor:"1,keyasint,omitempty"`
	// Gone includes the members that are not live.
	Gone bool `cbor:"2,keyasint,omitempty"`
	// Newcomer says that the sender is fetching its first table.
	Newcomer bool    `cbor:"3,keyasint,omitempty"`
	Splits   []Split `cbor:"4,keyasint,omitempty"`
	Lists    []List  `cbor:"5,keyasint,omitempty"`
	// Wants holds the sender's versions of the members that it asks for.
	Wants   []swim.Version `cbor:"6,keyasint,omitempty"`
	Updates []*swim.Update `cbor:"7,keyasint,omitempty"`
}

func (s *Sync) valid() bool {
	return swim.AllValid(s.Updates) && !slices.ContainsFunc(s.Splits, func(s Split) bool { return s.Arc.Depth >= maxDepth })
}

// compares reports whether a step describes any arc.
func (s *Sync) compares() bool { return len(s.Splits)+len(s.Lists) > 0 }

func (s *Sync) empty() bool { return !s.compares() && len(s.Wants)+len(s.Updates) == 0 }

// cut divides a step into steps of about room bytes, each of which stands alone.
func (s *Sync) cut(room int) []*Sync {
	blank := Sync{Live: s.Live, Gone: s.Gone, Newcomer: s.Newcomer}
	pieces, used := []*Sync{new(blank)}, 0
	withRoom := func(size int) *Sync {
		if used > 0 && used+size > room {
			pieces, used = append(pieces, new(blank)), 0
		}
		used += size
		return pieces[len(pieces)-1]
	}
	for _, want := range s.Wants {
		piece := withRoom(versionSize)
		piece.Wants = append(piece.Wants, want)
	}
	for _, u := range s.Updates {
		piece := withRoom(u.Size())
		piece.Updates = append(piece.Updates, u)
	}
	for _, list := range s.Lists {
		piece := withRoom(versionSize * (1 + len(list.Versions)))
		piece.Lists = append(piece.Lists, list)
	}
	for _, split := range s.Splits {
		piece := withRoom(splitSize)
		piece.Splits = append(piece.Splits, split)
	}
	return pieces
}
