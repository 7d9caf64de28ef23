package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// glimpseRunes is how much of a value a table shows.
const glimpseRunes = 60

// Values is a table of shared values, with the beginning of each.
func Values(values []api.Value) string {
	t := Table{{"KEY", "BYTES", "ORIGIN", "AGE", "CONFLICTS", "VALUE"}}
	for _, v := range values {
		t.Add(v.Key, strconv.Itoa(len(v.ValueBytes())), v.Origin, age(v.Time), strconv.Itoa(v.Conflicts), glimpse(v.Data))
	}
	return t.String()
}

// Versions is a table of a key's concurrent versions, whole.
func Versions(versions []api.Version) string {
	t, outcome := Table{{"OUTCOME", "ORIGIN", "TIME", "VERSION", "VALUE"}}, "wins"
	for _, v := range versions {
		t.Add(outcome, v.Origin, v.Time.Local().Format(time.DateTime+".000"), v.Version, textOrBase64(v.Value, v.ValueBase64))
		outcome = "loses"
	}
	return t.String()
}

// Value is a whole value for a terminal. It keeps its lines and tabs, and ends with a newline.
func Value(value []byte) string {
	data := api.NewData(value)
	var b strings.Builder
	for line := range strings.Lines(textOrBase64(data.Value, data.ValueBase64)) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i := range cells {
			cells[i] = Text(cells[i])
		}
		b.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return b.String()
}

// ItemWithValues is Item, followed by a line for each value of a snapshot.
func ItemWithValues(item api.Item) string {
	lines := []string{Item(item)}
	for _, v := range item.Values {
		lines = append(lines, "  "+Text(assignment(v.Key, v.Data, v.Conflicts)))
	}
	return strings.Join(lines, "\n")
}

func valueSubject(item api.Item) string {
	if item.Type == api.ValueDeleted {
		return item.Key
	}
	return assignment(item.Key, item.Data, item.Conflicts)
}

func assignment(key string, data api.Data, conflicts int) string {
	if conflicts > 0 {
		key += " (" + Count(conflicts, "conflict") + ")"
	}
	return key + " = " + textOrBase64(data.Value, data.ValueBase64)
}

func glimpse(data api.Data) string {
	text := textOrBase64(data.Value, data.ValueBase64)
	if short := fmt.Sprintf("%.*s", glimpseRunes, text); short != text {
		return short + "..."
	}
	return text
}

func valueCounts(counts api.ValueCounts) string {
	text := Count(counts.Keys, "key") + ", " + Count(counts.Bytes, "byte")
	if counts.Conflicts > 0 {
		text += fmt.Sprintf(", %d with conflicts", counts.Conflicts)
	}
	return text
}
