package registry

import (
	"maps"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/store"
	"github.com/swimd/swimd/swim"
)

// tagValue is a tag's value, or its absence.
type tagValue struct {
	Set   bool   `cbor:"1,keyasint,omitempty"`
	Value string `cbor:"2,keyasint,omitempty"`
}

// override is a change that the API made to one tag.
type override struct {
	To tagValue `cbor:"1,keyasint"`
	// From is what the config declared at the time. Once it declares something
	// else the override lapses, so that the later change wins, whoever made it.
	From tagValue `cbor:"2,keyasint"`
}

// tagSet is the config's tags under the API's changes. Its maps are never modified.
type tagSet struct {
	declared  map[string]string
	overrides map[string]override
}

func (t tagSet) declaredValue(key string) tagValue {
	value, set := t.declared[key]
	return tagValue{set, value}
}

func (t tagSet) merged() map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, t.declared)
	for key, o := range t.overrides {
		if tags[key] = o.To.Value; !o.To.Set {
			delete(tags, key)
		}
	}
	return tags
}

func (t tagSet) patched(patch map[string]*string) tagSet {
	next := tagSet{t.declared, map[string]override{}}
	maps.Copy(next.overrides, t.overrides)
	for key, value := range patch {
		o := override{From: t.declaredValue(key)}
		if value != nil {
			o.To = tagValue{true, *value}
		}
		if next.overrides[key] = o; o.To == o.From {
			delete(next.overrides, key)
		}
	}
	return next
}

func (t tagSet) redeclared(declared map[string]string) tagSet {
	next := tagSet{declared, maps.Clone(t.overrides)}
	maps.DeleteFunc(next.overrides, func(key string, o override) bool { return o.From != next.declaredValue(key) })
	return next
}

// editsTo returns what stores next in place of t, or the reason why a member cannot have those tags.
func (t tagSet) editsTo(next tagSet) ([]store.Edit, error) {
	if err := catalog.CheckTags(next.merged()); err != nil {
		return nil, classify(err)
	}
	if maps.Equal(t.overrides, next.overrides) {
		return nil, nil
	}
	return []store.Edit{tagOverrides.Put(selfKey, next.overrides)}, nil
}

// setTags returns the entries that publish the change. The caller holds r.writing.
func (r *Registry) setTags(next tagSet) []swim.Entry {
	old := r.tags
	r.tags = next
	return catalog.TagEntries(old.merged(), next.merged())
}

// PatchTags sets tags, deletes those that are nil, and returns all of them.
func (r *Registry) PatchTags(patch map[string]*string) (map[string]string, error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	next := r.tags.patched(patch)
	edits, err := r.tags.editsTo(next)
	if err == nil {
		err = r.commit(edits, func() []swim.Entry { return r.setTags(next) })
	}
	return r.tags.merged(), err
}
