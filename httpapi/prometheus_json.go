package httpapi

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/inert"
)

// encodeTargets returns a targetGroup for each instance. It joins the labels itself:
// through a map of labels for each, 15,000 instances take several times as long.
func encodeTargets(instances []*api.Instance, tagsOf func(member string) map[string]string) []byte {
	const usualSize = 448
	out := targetWriter{json: append(make([]byte, 0, usualSize*len(instances)), '[')}
	memberLabels := map[string][]byte{} // each a part of out.json
	for i, in := range instances {
		if i > 0 {
			out.write(",")
		}
		out.write(`{"targets":[`)
		out.quote(netip.AddrPortFrom(in.Address, in.Port).String())
		out.write(`],"labels":{"` + labelPrefix + `healthy":`)
		out.quote(strconv.FormatBool(in.Healthy))
		out.label("", "id", in.ID)
		if labels, written := memberLabels[in.Member]; written {
			out.json = append(out.json, labels...)
		} else {
			start := len(out.json)
			out.label("", "member", in.Member)
			out.labels("member_tag_", tagsOf(in.Member))
			memberLabels[in.Member] = out.json[start:]
		}
		out.labels("meta_", in.Meta)
		out.label("", "protocol", in.Protocol)
		out.label("", "service", in.Service)
		if in.Source != "" {
			out.label("", "source", in.Source)
		}
		out.label("", "tags", ","+strings.Join(in.Tags, ",")+",") // so that .*,v2,.* matches a tag in any place
		out.write("}}")
	}
	return inert.JSON(append(out.json, "]\n"...))
}

const labelPrefix = "__meta_swimd_"

type targetWriter struct {
	json  []byte
	pairs []labelPair // scratch
}

type labelPair struct{ name, key string }

func (w *targetWriter) write(text string) { w.json = append(w.json, text...) }

func (w *targetWriter) label(kind, name, value string) {
	w.write(`,"` + labelPrefix)
	w.write(kind)
	w.write(name)
	w.write(`":`)
	w.quote(value)
}

// labels writes, of several keys with one label name, only the last in order.
func (w *targetWriter) labels(kind string, values map[string]string) {
	w.pairs = w.pairs[:0]
	for key := range values {
		w.pairs = append(w.pairs, labelPair{strings.Map(inLabelName, key), key})
	}
	slices.SortFunc(w.pairs, func(a, b labelPair) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(b.key, a.key))
	})
	for _, pair := range slices.CompactFunc(w.pairs, func(a, b labelPair) bool { return a.name == b.name }) {
		w.label(kind, pair.name, values[pair.key])
	}
}

func (w *targetWriter) quote(text string) {
	quoted, _ := json.Marshal(text) // a string cannot fail
	w.json = append(w.json, quoted...)
}

// inLabelName is needed because one name that Prometheus cannot take makes it drop the whole answer.
func inLabelName(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
