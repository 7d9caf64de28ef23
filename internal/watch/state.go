package watch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
)

// state is what a fresh snapshot would hold, kept up from the feed's items.
// Each row is kept as JSON, so that a list after one change costs only a copy.
type state struct {
	mu sync.Mutex
	// Each is in a snapshot's order, and is nil if it was not asked for.
	members, instances, values rows
}

type rows []*row

type row struct {
	key  rowKey
	json []byte
}

// rowKey has only member set for a member, and only id for a shared value.
type rowKey struct{ service, member, id string }

func memberRow(m *api.Member) *row { return newRow(rowKey{member: m.Name}, m) }

func instanceRow(in *api.Instance) *row { return newRow(rowKey{in.Service, in.Member, in.ID}, in) }

// valueRow leaves out the winner's origin and time, which items do not carry.
func valueRow(v api.Value) *row { return newRow(rowKey{id: v.Key}, &v.Winner) }

func newRow[T api.Member | api.Instance | api.Winner](key rowKey, value *T) *row {
	data, _ := json.Marshal(value) // it has just been read from JSON
	return &row{key, data}
}

func rowsOf[T any](list []T, toRow func(T) *row) rows {
	if list == nil {
		return nil
	}
	all := make(rows, len(list))
	for i, value := range list {
		all[i] = toRow(value)
	}
	return all
}

func (s *state) apply(item api.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case item.Type == api.Snapshot:
		s.members, s.instances, s.values = rowsOf(item.Members, memberRow), rowsOf(item.Instances, instanceRow), rowsOf(item.Values, valueRow)
	case item.Type == api.ValueSet || item.Type == api.ValueDeleted:
		winner := api.Winner{Key: item.Key, Data: item.Data, Version: item.Version, Conflicts: item.Conflicts}
		s.values.set(valueRow(api.Value{Winner: winner}), item.Type == api.ValueSet)
	case item.Instance != nil:
		s.instances.set(instanceRow(item.Instance), item.Instance.Healthy)
	case item.Member != nil:
		s.members.set(memberRow(item.Member), item.Type != api.MemberRemoved)
	}
}

func (all *rows) set(r *row, listed bool) {
	i, found := slices.BinarySearchFunc(*all, r.key, func(r *row, key rowKey) int {
		return cmp.Or(strings.Compare(r.key.service, key.service), strings.Compare(r.key.member, key.member), strings.Compare(r.key.id, key.id))
	})
	switch {
	case found && listed:
		(*all)[i] = r
	case found:
		*all = slices.Delete(*all, i, i+1)
	case listed:
		*all = slices.Insert(*all, i, r)
	}
}

// list returns the state as one line of JSON.
func (s *state) list() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	pieces, comma := [][]byte{[]byte("{")}, []byte(",")
	addField := func(name string, all rows) {
		if all == nil {
			return
		}
		if len(pieces) > 1 {
			pieces = append(pieces, comma)
		}
		pieces = append(slices.Grow(pieces, 2*len(all)+3), []byte(`"`+name+`":[`))
		for i, r := range all {
			if i > 0 {
				pieces = append(pieces, comma)
			}
			pieces = append(pieces, r.json)
		}
		pieces = append(pieces, []byte("]"))
	}
	addField("members", s.members)
	addField("instances", s.instances)
	addField("values", s.values)
	return bytes.Join(append(pieces, []byte("}\n")), nil)
}
