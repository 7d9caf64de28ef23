package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// Item is one line for an item of the feed: its time, stamp, type and subject.
func Item(item api.Item) string {
	stamp := fmt.Sprintf("%d@%s", item.Lamport, item.Origin)
	line := fmt.Sprintf("%s  %-14s  %-15s  %s", item.Time.Local().Format(time.TimeOnly+".000"), stamp, item.Type, subject(item))
	return Text(strings.TrimSpace(line))
}

func subject(item api.Item) string {
	if item.Type == api.Event || item.Type == api.Gap {
		return eventSubject(item)
	}
	if item.Type == api.ValueSet || item.Type == api.ValueDeleted {
		return valueSubject(item)
	}
	var words []string
	if m := item.Member; m != nil {
		words = append(words, m.Name, m.Addr.String())
		if m.Source != "" {
			words = append(words, "from", m.Source)
		}
		if item.Type == api.MemberJoined || item.Type == api.MemberUpdated {
			words = append(append(words, status(m)), pairs(m.Tags)...)
		}
	}
	if in := item.Instance; in != nil {
		words = append(words, in.Service, endpoint(in), "on", in.Member)
		if in.ID != in.Service {
			words = append(words, "as", in.ID)
		}
		if in.Source != "" {
			words = append(words, "from", in.Source)
		}
		if in.Reason != "" {
			words = append(words, "("+string(in.Reason)+")")
		}
	}
	var counts []string
	if item.Members != nil {
		counts = append(counts, Count(len(item.Members), "member"))
	}
	if item.Instances != nil {
		counts = append(counts, Count(len(item.Instances), "healthy instance"))
	}
	if item.Values != nil {
		counts = append(counts, Count(len(item.Values), "value"))
	}
	return spaced(words) + strings.Join(counts, ", ")
}
