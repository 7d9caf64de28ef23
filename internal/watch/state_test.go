package watch

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func TestTheListKeptFromItemsIsThatOfAFreshSnapshot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sel := rapid.SampledFrom([]catalog.Selection{{Members: true}, {Instances: true}, {Members: true, Instances: true}}).Draw(t, "selection")
		c := catalogtest.New()
		var kept state
		c.Observe(func(item api.Item) {
			if item.Instance != nil && sel.Instances || item.Instance == nil && sel.Members {
				kept.apply(item)
			}
		})
		resubscribe := func(*rapid.T) {
			snapshot, _ := c.Snapshot(sel)
			kept.apply(snapshot)
		}
		resubscribe(t)
		t.Repeat(map[string]func(*rapid.T){
			"change": c.RandomChange, "another change": c.RandomChange, "a third change": c.RandomChange, "snapshot": resubscribe,
			"": func(t *rapid.T) {
				fresh, _ := c.Snapshot(sel)
				want, err := json.Marshal(struct {
					Members   []*api.Member   `json:"members,omitzero"`
					Instances []*api.Instance `json:"instances,omitzero"`
				}{fresh.Members, fresh.Instances})
				if got := string(kept.list()); err != nil || got != string(want)+"\n" {
					t.Fatalf("got  %swant %s (%v)", got, want, err)
				}
			},
		})
	})
}
