package inert

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode"
)

func TestEveryCharacterThatActsIsEscapedAndMeansTheSame(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if !Acts(r) {
			continue
		}
		want, got := "a"+string(r)+"ü", ""
		data, _ := json.Marshal(want)
		if data = JSON(data); bytes.ContainsFunc(data, Acts) || json.Unmarshal(data, &got) != nil || got != want {
			t.Errorf("%U gives %q", r, data)
		}
	}
}
