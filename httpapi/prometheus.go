package httpapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

// targetGroup is an element of the answer that Prometheus's http_sd_configs reads.
type targetGroup struct {
	Targets []netip.AddrPort  `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (s *Server) prometheusTargets(w http.ResponseWriter, r *http.Request, q query) error {
	filter, err := parseInstanceFilter(q)
	if err != nil {
		return err
	}
	return sendList(s, w, r, func() (targets []json.RawMessage, _ catalog.Version) {
		version := s.cfg.Catalog.Version()
		names := slices.Compact(slices.Sorted(slices.Values(q.list("service"))))
		if len(names) == 0 {
			for _, service := range s.cfg.Catalog.Services() {
				names = append(names, service.Name)
			}
		}
		labels := map[string]string{} // one serves all, since a map for each takes several times the memory of the answer
		for _, name := range names {
			for _, in := range filter.apply(s.cfg.Catalog.Service(name)) {
				setLabels(labels, in, s.memberTags(in.Member))
				targets = append(targets, encode(targetGroup{[]netip.AddrPort{netip.AddrPortFrom(in.Address, in.Port)}, labels}))
			}
		}
		return targets, version
	})
}

func (s *Server) memberTags(name string) map[string]string {
	if m := s.cfg.Catalog.Member(name); m != nil {
		return m.Tags
	}
	return nil
}

const labelPrefix = "__meta_swimd_"

func setLabels(labels map[string]string, in *api.Instance, memberTags map[string]string) {
	clear(labels)
	labels[labelPrefix+"service"] = in.Service
	labels[labelPrefix+"id"] = in.ID
	labels[labelPrefix+"member"] = in.Member
	labels[labelPrefix+"protocol"] = in.Protocol
	labels[labelPrefix+"healthy"] = strconv.FormatBool(in.Healthy)
	labels[labelPrefix+"tags"] = "," + strings.Join(in.Tags, ",") + "," // so that .*,v2,.* matches a tag in any place
	if in.Source != "" {
		labels[labelPrefix+"source"] = in.Source
	}
	addLabels(labels, labelPrefix+"meta_", in.Meta)
	addLabels(labels, labelPrefix+"member_tag_", memberTags)
}

// addLabels keeps, of several keys with one label name, the last in order.
func addLabels(labels map[string]string, prefix string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		labels[prefix+strings.Map(inLabelName, key)] = values[key]
	}
}

// inLabelName is needed because one name that Prometheus cannot take makes it drop the whole answer.
func inLabelName(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
