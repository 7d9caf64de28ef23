package httpapi

import (
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// targetGroup is an element of the answer that Prometheus's http_sd_configs reads.
type targetGroup struct {
	Targets []netip.AddrPort  `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s *Server) prometheusTargets(w http.ResponseWriter, _ *http.Request, q query) error {
	filter, err := parseInstanceFilter(q)
	if err != nil {
		return err
	}
	synced, names := s.cfg.Catalog.IsSynced(), q.list("service")
	var groups []targetGroup
	for _, service := range s.cfg.Catalog.Services() {
		if len(names) > 0 && !slices.Contains(names, service.Name) {
			continue
		}
		for _, in := range filter.apply(s.cfg.Catalog.Service(service.Name)) {
			groups = append(groups, targetGroup{[]netip.AddrPort{netip.AddrPortFrom(in.Address, in.Port)}, s.labels(in)})
		}
	}
	return writeList(w, groups, synced)
}

// One label name that Prometheus cannot take makes it drop the whole answer.
var notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

func (s *Server) labels(in *api.Instance) map[string]string {
	labels := map[string]string{}
	set := func(name, value string) { labels["__meta_swimd_"+notInLabelName.ReplaceAllString(name, "_")] = value }
	set("service", in.Service)
	set("id", in.ID)
	set("member", in.Member)
	set("protocol", in.Protocol)
	if in.Source != "" {
		set("source", in.Source)
	}
	set("healthy", strconv.FormatBool(in.Healthy))
	set("tags", ","+strings.Join(in.Tags, ",")+",") // so that .*,v2,.* matches a tag in any place
	// Sorted, so that of two keys with one label name the same always wins.
	setAll := func(prefix string, pairs map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			set(prefix+key, pairs[key])
		}
	}
	setAll("meta_", in.Meta)
	if m := s.cfg.Catalog.Member(in.Member); m != nil {
		setAll("member_tag_", m.Tags)
	}
	return labels
}
