package config

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/xrash/smetrics"

	"github.com/swimd/swimd/internal/bridge"
)

// explain turns a decoder's error into one line about the file, free of Go's type names.
func explain(path string, text []byte, err error) error {
	var decode *toml.DecodeError
	if !errors.As(err, &decode) {
		return fmt.Errorf("%s: %w", path, err)
	}
	line, column := decode.Position()
	key, known := keyAt(text, line, column), knownKeys()
	message := strings.TrimPrefix(decode.Error(), "toml: ")
	switch r := runeAt(text, line, column); {
	case errors.As(err, new(*toml.StrictMissingError)):
		message = unknownKey(key, known)
	case r >= utf8.RuneSelf && r != utf8.RuneError: // the decoder names only its first byte
		message = fmt.Sprintf("unexpected character %#U; if this was pasted, retype its spaces and quotes", r)
	case (strings.HasPrefix(key, "tags.") || strings.HasPrefix(key, "bridge.service.match.")) && strings.HasPrefix(message, "cannot "):
		message = fmt.Sprintf("%q must be text in quotes; a tag's key needs quotes too if it holds a dot", key)
	case known[key] != nil && strings.HasPrefix(message, "cannot "):
		message = key + " must be " + describe(known[key])
	case known[key] != nil:
		message = key + ": " + message
	}
	return fmt.Errorf("%s:%d: %s", path, line, message)
}

func runeAt(text []byte, line, column int) rune {
	rest := bytes.Split(text, []byte("\n"))[line-1]
	r, _ := utf8.DecodeRune(rest[min(column-1, len(rest)):])
	return r
}

// unknownKey names the known key nearest to the first part of key that is unknown.
func unknownKey(key string, known map[string]reflect.Type) string {
	for table, _ := splitKey(key); table != "" && known[table] == nil; table, _ = splitKey(key) {
		key = table
	}
	table, name := splitKey(key)
	if table != "" && known[name] != nil {
		return fmt.Sprintf("unknown key %q; the nearest known key is %q, which belongs above the first table", key, name)
	}
	distance := func(candidate string) int {
		otherTable, otherName := splitKey(candidate)
		edits := smetrics.WagnerFischer(strings.ToLower(name), otherName, 1, 1, 2)
		if otherTable != table {
			edits += 3
		}
		return edits
	}
	nearest := slices.MinFunc(slices.Sorted(maps.Keys(known)), func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("unknown key %q; the nearest known key is %q", key, nearest)
}

func splitKey(key string) (table, name string) {
	i := strings.LastIndexByte(key, '.')
	return key[:max(i, 0)], key[i+1:]
}

// knownKeys maps every dotted key to its type.
func knownKeys() map[string]reflect.Type {
	known := map[string]reflect.Type{}
	var walk func(prefix string, t reflect.Type)
	walk = func(prefix string, t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(t) {
			if key := keyOf(field); key != "" && key != "-" {
				known[prefix+key] = field.Type
				walk(prefix+key+".", field.Type)
			}
		}
	}
	walk("", reflect.TypeFor[Config]())
	return known
}

func describe(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem())
	case t == reflect.TypeFor[[]Service]():
		return "written [[service]], once for each instance"
	case t == reflect.TypeFor[[]Bridge]():
		return "written [[bridge]], once for each pool"
	case t == reflect.TypeFor[[]bridge.Rule]():
		return "written [[bridge.service]], once for each rule"
	case t.Kind() == reflect.Slice:
		return `a list of text, such as ["a", "b"]`
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text in quotes"
	case t.Kind() == reflect.Int:
		return "a whole number, without quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	default:
		return `a table, such as { key = "value" }`
	}
}

// placedKey is a dotted key and where a file has it.
type placedKey struct {
	key          string
	line, column int
}

// placeKeys lists a file's keys in order, up to any syntax error. The decoder
// cannot say where a valid value was, nor which key of an inline table it refused.
func placeKeys(text []byte) (keys []placedKey, wellFormed bool) {
	var parser unstable.Parser
	// The parser's own Shape counts from the top each time, which takes a large file minutes.
	line, counted := 1, 0
	var place func(table string, node *unstable.Node) string
	place = func(table string, node *unstable.Node) string {
		key, parts := table, node.Key()
		for parts.Next() {
			if key == table {
				start := int(parts.Node().Raw.Offset)
				line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
			}
			key = strings.TrimPrefix(key+"."+string(parts.Node().Data), ".")
		}
		keys = append(keys, placedKey{key, line, counted - bytes.LastIndexByte(text[:counted], '\n')})
		if node.Kind == unstable.KeyValue {
			eachInlinePair(node.Value(), func(pair *unstable.Node) { place(key, pair) })
		}
		return key
	}
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			place(table, node)
		} else {
			table = place("", node)
		}
	}
	return keys, parser.Error() == nil
}

func eachInlinePair(value *unstable.Node, visit func(*unstable.Node)) {
	for children := value.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			visit(child)
		} else {
			eachInlinePair(child, visit)
		}
	}
}

// keyAt returns the last key that starts at or before a position.
func keyAt(text []byte, line, column int) (key string) {
	keys, wellFormed := placeKeys(text)
	for _, k := range keys {
		if k.line > line || k.line == line && k.column > column {
			return key
		}
		key = k.key
	}
	if !wellFormed {
		return "" // the position is that of the syntax error, past the last key
	}
	return key
}

// locate returns path:line for the nth use of a key, counted from 0, or the path alone.
func locate(path string, text []byte, key string, nth int) string {
	keys, _ := placeKeys(text)
	keys = slices.DeleteFunc(keys, func(k placedKey) bool { return k.key != key })
	if nth >= len(keys) {
		return path
	}
	return fmt.Sprintf("%s:%d", path, keys[nth].line)
}
