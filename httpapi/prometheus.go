package httpapi

import (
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
	return sendList(s, w, r, func() (groups []targetGroup, version catalog.Version) {
		version = s.cfg.Catalog.Version()
		names := slices.Compact(slices.Sorted(slices.Values(q.list("service"))))
		if len(names) == 0 {
			for _, service := range s.cfg.Catalog.Services() {
				names = append(names, service.Name)
			}
		}
		for _, name := range names {
			for _, in := range filter.apply(s.cfg.Catalog.Service(name)) {
				target := netip.AddrPortFrom(in.Address, in.Port)
				groups = append(groups, targetGroup{[]netip.AddrPort{target}, s.labels(in)})
			}
		}
		return groups, version
	})
}

const labelPrefix = "__meta_swimd_"

func (s *Server) labels(in *api.Instance) map[string]string {
	var memberTags map[string]string
	if m := s.cfg.Catalog.Member(in.Member); m != nil {
		memberTags = m.Tags
	}
	const fixed = 7
	labels := make(map[string]string, fixed+len(in.Meta)+len(memberTags))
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
	return labels
}

// addLabels goes in order, so that of two keys with one label name the same always wins.
func addLabels(labels map[string]string, prefix string, pairs map[string]string) {
	keys := slices.AppendSeq(make([]string, 0, len(pairs)), maps.Keys(pairs))
	slices.Sort(keys)
	for _, key := range keys {
		labels[prefix+strings.Map(inLabelName, key)] = pairs[key]
	}
}

// inLabelName is needed because one name that Prometheus cannot take makes it drop the whole answer.
func inLabelName(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
