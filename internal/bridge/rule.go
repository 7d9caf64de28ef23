package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/internal/catalog"
)

// anyValue in Rule.Match accepts a tag whatever it holds.
const anyValue = "*"

// Rule is a [[bridge.service]] table: it gives an instance to each member whose tags match.
type Rule struct {
	Match map[string]string `toml:"match"`
	ID    string            `toml:"id"`
	// NameTag and PortTag name a tag that holds the value. Name and Port then serve members without it.
	Name    string `toml:"name"`
	NameTag string `toml:"name_tag"`
	Port    int    `toml:"port"`
	PortTag string `toml:"port_tag"`
	// TagsFrom names the member's tags whose values join Tags.
	Tags     []string `toml:"tags"`
	TagsFrom []string `toml:"tags_from"`
	Protocol string   `toml:"protocol"`
	Weight   *int     `toml:"weight"`
	Priority int      `toml:"priority"`
}

func (r Rule) check() error {
	switch {
	case r.Name == "" && r.NameTag == "":
		return errors.New(`it needs a name, such as name = "web", or a tag that holds one, such as name_tag = "role"`)
	case r.Port == 0 && r.PortTag == "":
		return errors.New(`it needs a port, such as port = 8080, or a tag that holds one, such as port_tag = "port"`)
	}
	_, err := r.spec(cmp.Or(r.Name, "sample"), cmp.Or(r.Port, 1)).Normalize()
	return err
}

func (r Rule) spec(name string, port int) catalog.Spec {
	spec := catalog.Spec{
		ID: cmp.Or(r.ID, name), Name: name, Port: port, Protocol: r.Protocol,
		Tags: slices.Clone(r.Tags), Weight: catalog.DefaultWeight, Priority: r.Priority,
	}
	if r.Weight != nil {
		spec.Weight = *r.Weight
	}
	return spec
}

// value returns what a member has under a key. The empty key stands for no tag.
func value(tags map[string]string, key string) string {
	if key == "" {
		return ""
	}
	return strings.TrimSpace(tags[key])
}

func (r Rule) matches(tags map[string]string) bool {
	for key, want := range r.Match {
		if got, ok := tags[key]; !ok || want != anyValue && got != want {
			return false
		}
	}
	return (r.Name != "" || value(tags, r.NameTag) != "") && (r.Port != 0 || value(tags, r.PortTag) != "")
}

// instance returns the instance of a member that matches.
func (r Rule) instance(tags map[string]string) (catalog.Spec, error) {
	text := cmp.Or(value(tags, r.PortTag), strconv.Itoa(r.Port))
	port, err := strconv.Atoi(text)
	if err != nil {
		return catalog.Spec{}, fmt.Errorf("its tag %q holds %.32q, which is not a port", r.PortTag, text)
	}
	spec, err := r.spec(cmp.Or(value(tags, r.NameTag), r.Name), port).Normalize()
	if err != nil {
		return catalog.Spec{}, err
	}
	for _, key := range r.TagsFrom {
		// A value that is no DNS label costs the instance only that tag.
		tagged := spec
		tagged.Tags = append(slices.Clone(spec.Tags), value(tags, key))
		if tagged, err := tagged.Normalize(); err == nil {
			spec = tagged
		}
	}
	return spec, nil
}

// instances applies every rule, and also says why the first that gave nothing
// did not. Of several that give one id, the first counts.
func instances(rules []Rule, tags map[string]string) (specs []catalog.Spec, problem error) {
	for _, rule := range rules {
		if !rule.matches(tags) {
			continue
		}
		spec, err := rule.instance(tags)
		if err == nil && !slices.ContainsFunc(specs, func(s catalog.Spec) bool { return s.ID == spec.ID }) {
			specs = append(specs, spec)
		}
		problem = cmp.Or(problem, err)
	}
	return specs, problem
}
