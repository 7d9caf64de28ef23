package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// maxBody leaves room for the largest tags with every byte escaped.
const maxBody = 256 << 10

// readJSON decodes the body, whatever its Content-Type. An empty body is an empty object.
func readJSON[T any](s *Server, w http.ResponseWriter, r *http.Request, limit int64) (body T, err error) {
	err = s.withBody(w, r, "body", limit, func(data []byte) (err error) {
		body, err = parseJSON[T](data)
		return err
	})
	return body, err
}

func parseJSON[T any](data []byte) (body T, _ error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(data) == 0 {
		return body, nil
	}
	if data[0] != '{' {
		return body, problem(http.StatusBadRequest, "the body must be a JSON object, but starts with %.20q", data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, explainJSON(err)
	}
	if rest := data[decoder.InputOffset():]; len(rest) > 0 {
		return body, problem(http.StatusBadRequest, "the body must be one JSON object, but goes on with %.20q", rest)
	}
	return body, nil
}

// explainJSON says what is wrong with a body without naming Go's types.
func explainJSON(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return problem(http.StatusBadRequest, "cannot read the JSON body: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	where, want := "a value", "a string"
	if mismatch.Field != "" {
		isEmbeddedType := func(name string) bool { return name != strings.ToLower(name) }
		where = strconv.Quote(strings.Join(slices.DeleteFunc(strings.Split(mismatch.Field, "."), isEmbeddedType), "."))
	}
	switch mismatch.Type.Kind() {
	case reflect.Int:
		want = "a whole number"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "an array"
	case reflect.Map, reflect.Struct:
		want = "an object"
	}
	if mismatch.Type == reflect.TypeFor[*api.Duration]() || mismatch.Type == reflect.TypeFor[api.Duration]() {
		want = `a string with a number and a unit, such as "30s" or "500ms"`
	}
	return problem(http.StatusBadRequest, "cannot read the JSON body: %s must be %s, not a JSON %s", where, want, mismatch.Value)
}

// query is a request's parameters. An empty one counts as absent.
type query url.Values

// parseQuery refuses unknown parameters: ignoring a misspelt filter would widen the answer.
func parseQuery(r *http.Request, known []string) (query, error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problem(http.StatusBadRequest, "cannot read the query (%v): percent-encode its values", err)
	}
	for name, list := range values {
		if len(known) == 0 {
			return nil, problem(http.StatusBadRequest, "there is no parameter %q: this route takes none", name)
		} else if !slices.Contains(known, name) {
			return nil, problem(http.StatusBadRequest, "there is no parameter %q: this route takes %s", name, strings.Join(known, ", "))
		}
		values[name] = slices.DeleteFunc(list, func(v string) bool { return v == "" })
	}
	return query(values), nil
}

func (q query) get(name string) string { return url.Values(q).Get(name) }

// list returns a parameter that may be repeated, or hold several values between commas.
func (q query) list(name string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(q[name], ",")), func(c rune) bool { return c == ',' })
}

func (q query) flag(name string) (bool, error) {
	if q.get(name) == "" {
		return false, nil
	}
	on, err := strconv.ParseBool(q.get(name))
	if err != nil {
		return false, problem(http.StatusBadRequest, "%s must be true or false, not %q", name, q.get(name))
	}
	return on, nil
}
