package feed

import (
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/kv"
)

// subject is something that a subscription can ask for: the members, every
// service, one service, or the values under a prefix.
type subject struct {
	kind subjectKind
	name string // empty for all of its kind
}

type subjectKind uint8

const (
	ofMembers subjectKind = iota
	ofServices
	ofValues
)

// subjectOf returns the narrowest subject of one of the catalog's items.
func subjectOf(item *api.Item) subject {
	if item.Instance == nil {
		return subject{kind: ofMembers}
	}
	return subject{ofServices, item.Instance.Service}
}

// within yields every subject that takes this one in, the widest first.
func (s subject) within(yield func(subject) bool) {
	step := max(len(s.name), 1)
	if s.kind == ofValues {
		step = 1
	}
	for size := 0; size <= len(s.name) && yield(subject{s.kind, s.name[:size]}); {
		size += step
	}
}

func catalogSubjects(sel catalog.Selection) map[subject]bool {
	subjects := map[subject]bool{}
	if sel.Members {
		subjects[subject{kind: ofMembers}] = true
	}
	if sel.Instances {
		for _, name := range sel.Services {
			subjects[subject{ofServices, name}] = true
		}
		if len(sel.Services) == 0 {
			subjects[subject{kind: ofServices}] = true
		}
	}
	return subjects
}

func valueSubjects(prefixes kv.Prefixes) map[subject]bool {
	subjects := map[subject]bool{}
	for _, prefix := range prefixes {
		subjects[subject{ofValues, prefix}] = true
	}
	return subjects
}
