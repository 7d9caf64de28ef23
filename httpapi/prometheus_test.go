package httpapi

import (
	"maps"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
)

func TestATargetHasOnlyItsOwnLabelsUnderNamesThatPrometheusTakes(t *testing.T) {
	labels := map[string]string{}
	setLabels(labels, &api.Instance{Meta: map[string]string{"earlier": "x"}}, nil)
	setLabels(labels, &api.Instance{
		Service: "web", ID: "x", Member: "a", Protocol: "tcp", Source: "legacy", Meta: map[string]string{"a-b": "1", "a_b": "last in order", "a.b": "2"},
	}, map[string]string{"zoné": "eu"})
	want := map[string]string{
		"__meta_swimd_service": "web", "__meta_swimd_id": "x", "__meta_swimd_member": "a", "__meta_swimd_protocol": "tcp", "__meta_swimd_healthy": "false",
		"__meta_swimd_tags": ",,", "__meta_swimd_source": "legacy", "__meta_swimd_meta_a_b": "last in order", "__meta_swimd_member_tag_zon_": "eu",
	}
	if !maps.Equal(labels, want) {
		t.Errorf("got %v", labels)
	}
}
