package httpapi

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/swimd/swimd/internal/inert"
)

// jsonType is shared by every answer, so it must not be appended to.
var jsonType = []string{"application/json"}

// body is an encoded answer, ready to be sent any number of times.
type body struct {
	json   []byte
	length []string
}

func newBody(v any) body {
	data := encode(v)
	return body{data, []string{strconv.Itoa(len(data))}}
}

func (b body) send(w http.ResponseWriter) error {
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = jsonType, b.length
	_, _ = w.Write(b.json) // a caller that has gone cannot be told
	return nil
}

// encode returns one line of JSON.
func encode(v any) []byte {
	data, _ := json.Marshal(v) // no type in package api has a field that can fail
	return append(inert.JSON(data), '\n')
}

func writeJSON(w http.ResponseWriter, v any) error { return newBody(v).send(w) }

// writeList refuses to call a list empty when the agent may just not know yet.
// Synced must have been read before the list was.
func writeList[T any](w http.ResponseWriter, list []T, synced bool) error {
	if len(list) > 0 {
		return writeJSON(w, list)
	}
	if !synced {
		return errNotSynced
	}
	return writeJSON(w, []T{})
}

func noContent(w http.ResponseWriter) error {
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// where returns the elements to keep, and leaves the list, which is shared, as it is.
func where[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
