// Package inert knows which characters a terminal acts on, and keeps them out
// of JSON, which people read with curl as often as programs do.
package inert

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Acts reports whether a terminal might act on a character, and not just show it.
func Acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// leads has the first bytes of the characters that act, and that encoding/json leaves as they are.
var leads = []byte{0x7f, 0xc2, 0xd8, 0xe2}

// JSON returns encoding/json's output with escapes for the characters that act. It means the same.
func JSON(data []byte) []byte {
	if !slices.ContainsFunc(leads, func(lead byte) bool { return bytes.IndexByte(data, lead) >= 0 }) {
		return data
	}
	escaped := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r != '\n' && Acts(r) { // a newline is only ever the encoder's own
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
