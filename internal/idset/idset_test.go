package idset

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/fuzztest"
)

// model is a set with every id spelt out.
type model map[ID]bool

const origins, window = 3, 24

// ids yields the ids of a span, which may end at the highest number.
func ids(span Span) (list []ID) {
	for seq := max(span.First, 1); seq <= span.Last && seq > 0; seq++ {
		list = append(list, ID{Origin: span.Origin, Seq: seq})
	}
	return list
}

func (m model) add(span Span) {
	for _, id := range ids(span) {
		m[id] = true
	}
}

// spans draws from a narrow window, so that they often touch, at either end of the numbers.
func spans(base uint64) *rapid.Generator[Span] {
	return rapid.Custom(func(t *rapid.T) Span {
		first := rapid.Uint64Range(1, window).Draw(t, "first")
		last := min(first-1+rapid.Uint64Range(0, 6).Draw(t, "length"), window)
		return Span{disseminate.Origin(rapid.IntRange(0, origins-1).Draw(t, "origin")), base + first, base + last}
	})
}

func wantEqual(t *rapid.T, s Set, m model) {
	t.Helper()
	got, previous := model{}, Span{}
	for span := range s.Spans() {
		if span.First > span.Last || len(got) > 0 && span.Origin == previous.Origin && span.First-1 <= previous.Last {
			t.Fatalf("%v is empty, or touches %v", span, previous)
		}
		got.add(span)
		previous = span
	}
	if !maps.Equal(got, m) || s.Len() != uint64(len(m)) || s.IsZero() != (len(m) == 0) {
		t.Fatalf("the set is %v of length %d, want %v", slices.Collect(s.Spans()), s.Len(), m)
	}
}

func TestASetActsAsAMapOfItsIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := spans(rapid.SampledFrom([]uint64{0, math.MaxUint64 - window}).Draw(t, "base"))
		another := func(t *rapid.T) (Set, model) {
			m := model{}
			for _, sp := range rapid.SliceOfN(span, 0, 8).Draw(t, "other") {
				m.add(sp)
			}
			return Of(slices.Collect(maps.Keys(m))), m
		}
		s, m := Set{}, model{}
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) { wantEqual(t, s, m) },
			"add": func(t *rapid.T) {
				sp := span.Draw(t, "span")
				s.Add(sp)
				m.add(sp)
			},
			"union": func(t *rapid.T) {
				other, otherModel := another(t)
				s.Union(other)
				maps.Copy(m, otherModel)
				other.Add(span.Draw(t, "later")) // must not show in s
			},
			"without": func(t *rapid.T) {
				other, otherModel := another(t)
				s = s.Without(other)
				maps.DeleteFunc(m, func(id ID, _ bool) bool { return otherModel[id] })
			},
			"forget": func(t *rapid.T) {
				gone := span.Draw(t, "span").Origin
				s.Forget(func(origin disseminate.Origin) bool { return origin == gone })
				maps.DeleteFunc(m, func(id ID, _ bool) bool { return id.Origin == gone })
			},
			"change a clone": func(t *rapid.T) {
				clone := s.Clone()
				wantEqual(t, clone, m)
				clone.Add(span.Draw(t, "span"))
			},
			"encode": func(t *rapid.T) {
				data, _ := s.MarshalBinary()
				if err := s.UnmarshalBinary(data); err != nil {
					t.Fatal(err)
				}
			},
			"ask": func(t *rapid.T) {
				sp := span.Draw(t, "span")
				var missing []ID
				for part := range s.Missing(sp) {
					missing = append(missing, ids(part)...)
				}
				want := slices.DeleteFunc(ids(sp), func(id ID) bool { return m[id] })
				if first := (ID{Origin: sp.Origin, Seq: sp.First}); !slices.Equal(missing, want) || s.Covers(sp) != (len(want) == 0) || s.Has(first) != m[first] {
					t.Fatalf("of %v it lacks %v, covers %t and has the first %t; want it to lack %v", sp, missing, s.Covers(sp), s.Has(first), want)
				}
			},
		})
	})
}

func TestAVersionVectorTakesAFewBytesForEachOrigin(t *testing.T) {
	var s Set
	for seq := range uint64(100_000) {
		s.Add(One(ID{Origin: math.MaxUint64, Seq: seq + 1}))
	}
	if data, _ := s.MarshalBinary(); len(data) > 16 {
		t.Errorf("it takes %d bytes", len(data))
	}
}

func FuzzBinary(f *testing.F) {
	for _, list := range [][]ID{nil, {{Origin: 1, Seq: 1}, {Origin: 1, Seq: 5}}, {{Origin: math.MaxUint64, Seq: math.MaxUint64}, {Seq: 2}}} {
		data, _ := Of(list).MarshalBinary()
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, 1<<20+500*len(data))
		var s, again Set
		if s.UnmarshalBinary(data) != nil {
			return
		}
		canonical, _ := s.MarshalBinary()
		if err := again.UnmarshalBinary(canonical); err != nil || !slices.Equal(slices.Collect(s.Spans()), slices.Collect(again.Spans())) {
			t.Fatalf("%v reads back as %v, %v", s, again, err)
		}
		again.Union(s)
		if twice, _ := again.MarshalBinary(); !bytes.Equal(twice, canonical) || !s.Without(again).IsZero() {
			t.Fatalf("%v joined with itself is %v", s, again)
		}
	})
}
