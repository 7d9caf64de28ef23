package race

import (
	"context"
	"encoding/xml"
	"errors"
	"log"
	"slices"
	"strings"
	"testing"
)

func TestRowsAreJudgedAgainstTheirTargets(t *testing.T) {
	for want, row := range map[string]Row{
		"100 ms | 8 s |  | 80× | at least 50× | met":                 {Unit: Seconds, Values: []float64{0.1, 8}, Target: Times(50)},
		"200 ms | 8 s |  | 40× | at least 50× | **missed**":          {Unit: Seconds, Values: []float64{0.2, 8}, Target: Times(50)},
		"90,000/s |  | 30,000/s | 3× (b) | at least 2× | met":        {Unit: PerSecond, Values: []float64{9e4, None, 3e4}, Against: 2, Target: Times(2)},
		"300 B | 400 B |  | 0.75 of the peer's | at most 0.75 | met": {Unit: Bytes, Values: []float64{300, 400}, Target: Share(0.75)},
		"3 s |  | 2 s | 1.5 of b's | at most 2 | met":                {Unit: Seconds, Values: []float64{3, None, 2}, Against: 2, RatioSuffix: " of b's", Target: Share(2)},
		"11 MiB |  |  |  | at most 10 MiB | **missed**":              {Unit: Bytes, Values: []float64{11 << 20}, Target: AtMost(10 << 20)},
		"0 | 31 |  |  | none | met":                                  {Values: []float64{0, 31}, Target: AtMost(0)},
		"1 s |  |  |  | at least 2× | not measured":                  {Unit: Seconds, Values: []float64{1}, Target: Times(2)},
		"1 s | over 9 s |  | over 9× | at least 2× | met":            {Unit: Seconds, Values: []float64{1, 9}, GaveUp: []bool{false, true}, Target: Times(2)},
		"over 1 s | 9 s |  |  | at least 2× | **missed**":            {Unit: Seconds, Values: []float64{1, 9}, GaveUp: []bool{true}, Target: Times(2)},
	} {
		got := Table{Sides: []string{"swimd", "a", "b"}, Rows: []Row{row}}.Markdown()
		if !strings.HasSuffix(got, "|  | "+want+" |\n") {
			t.Errorf("want a last row of %q in\n%s", want, got)
		}
	}
}

func TestChartShowsOnlyHeadlineRows(t *testing.T) {
	svg := Chart([]Table{
		{Title: "A & B", Sides: []string{"swimd", "peer"}, Rows: []Row{
			{Headline: "<kill>", Unit: Seconds, Values: []float64{1, 4}},
			{Name: "minor", Values: []float64{1, 2}},
		}},
		{Title: "nothing to show"},
	})
	var image struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(svg), &image); err != nil {
		t.Fatal(err)
	}
	if want := []string{"A & B", "<kill>", "4×", "swimd", "1 s", "peer", "4 s"}; !slices.Equal(image.Text, want) {
		t.Errorf("the chart says %q, want %q", image.Text, want)
	}
}

func TestOnlyWantedPartsRunAndOneThatFailsSparesTheRest(t *testing.T) {
	giving := func(name string, err error) func(context.Context) ([]Row, error) {
		return func(context.Context) ([]Row, error) { return []Row{{Name: name}}, err }
	}
	env := Env{Only: []string{"b", "d"}, Log: log.New(t.Output(), "", 0)}
	rows, err := env.RunParts(t.Context(), PartOf(giving("first", errors.New("stuck")), "a", "b"), PartOf(giving("second", nil), "c"), PartOf(giving("third", nil), "d"))
	if len(rows) != 2 || rows[0].Name != "first" || rows[1].Name != "third" || err == nil || err.Error() != "a, b: stuck" {
		t.Errorf("got %+v and %v", rows, err)
	}
}
