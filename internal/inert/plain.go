package inert

// asIs marks the bytes that neither encoding/json nor JSON escapes.
var asIs = func() (table [256]bool) {
	for c := byte(' '); c <= '~'; c++ {
		table[c] = c != '"' && c != '\\' && c != '<' && c != '>' && c != '&'
	}
	return table
}()

// AppendPlain appends text as a JSON string, if it is ASCII that needs no escapes but
// those of quotes and backslashes. Any other text it leaves to the caller, and appends nothing.
func AppendPlain(start []byte, text string) (_ []byte, plain bool) {
	out, copied := append(start, '"'), 0 //nolint:gocritic // start is kept, to be returned as it was
	for i := range len(text) {
		switch c := text[i]; {
		case asIs[c]:
		case c == '"' || c == '\\':
			out, copied = append(append(out, text[copied:i]...), '\\'), i
		default:
			return start, false
		}
	}
	return append(append(out, text[copied:]...), '"'), true
}
