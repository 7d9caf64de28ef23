package display

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

var gapCauses = map[api.GapReason]string{
	api.GapExpired:       "retention dropped events before they were read",
	api.GapMissed:        "retention dropped events before they reached this agent",
	api.GapAbsent:        "this agent was out of touch for longer than retention, and may have missed events",
	api.GapDamaged:       "this agent's disk lost events",
	api.GapUnknownCursor: "the cursor is not from this agent's log, so the stream goes on from now",
}

// eventSubject describes a published event or a gap.
func eventSubject(item api.Item) string {
	words := []string{item.Topic}
	switch {
	case item.Type == api.Gap:
		words = []string{gapCauses[item.Reason]}
		for _, m := range item.Missed {
			words = append(words, fmt.Sprintf("(%s up to %s)", m.Origin, m.LastID))
		}
		return strings.Join(words, " ")
	case item.Key != "":
		words = append(words, "["+item.Key+"]")
	}
	return spaced(append(words, textOrBase64(item.Payload, item.PayloadBase64)))
}

func textOrBase64(text *string, other []byte) string {
	if text != nil {
		return *text
	}
	return "base64:" + base64.StdEncoding.EncodeToString(other)
}
