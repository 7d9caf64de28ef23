package grouptest

import (
	"strings"
	"testing"
)

// story reads steps such as "sa1": instance a starts event 1 of the only key.
func story(text string) (entries []Entry) {
	for word := range strings.FieldsSeq(text) {
		entries = append(entries, Entry{map[byte]Step{'s': Start, 'e': End, 'a': Ack}[word[0]], word[1:2], "k", int(word[2] - '0')})
	}
	return entries
}

func TestTheCheckerFindsEachKindOfBreach(t *testing.T) {
	const none = Once + 1
	for text, weakestBroken := range map[string]Promise{
		"sa1 ea1 aa1 sb2 eb2 ab2": none,
		"sa2":                     NoSkips,
		"sa1 ea1 sa2":             NoSkips,
		"sa1 aa1 sa3":             NoSkips,
		"sa1 aa1 sa2 sb1":         InOrder,
		"sa1 sb1 eb1 ab1 sb2 ea1": InOrder,
		"sa1 sb1 ea1":             InOrder,
		"sa1 sb1 eb1 ab1":         Once,
		"sa1 ea1 aa1 sa1":         Once,
	} {
		for promise := range none {
			if err := Check(story(text), promise); (err != nil) != (promise >= weakestBroken) {
				t.Errorf("%q under promise %d: %v", text, promise, err)
			}
		}
	}
}

func TestTheCheckerFindsAnEventThatWasNeverAcknowledged(t *testing.T) {
	published := map[string]int{"k": 2}
	if Complete(story("sa1 aa1 sa2 ea2"), published) == nil || Complete(story("sa1 aa1 sa2 aa2"), published) != nil {
		t.Error("only the second story is complete")
	}
}
