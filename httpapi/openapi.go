package httpapi

import (
	"cmp"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// The parts of an OpenAPI 3.0 document that are used here.
type (
	document struct {
		OpenAPI    string                                `json:"openapi"`
		Info       map[string]string                     `json:"info"`
		Paths      map[string]map[string]operationObject `json:"paths"`
		Components components                            `json:"components"`
	}
	components struct {
		Schemas  schemas                      `json:"schemas"`
		Security map[string]map[string]string `json:"securitySchemes"`
	}
	operationObject struct {
		ID          string                `json:"operationId"`
		Summary     string                `json:"summary"`
		Description string                `json:"description"`
		Security    []map[string][]string `json:"security,omitempty"`
		Parameters  []parameter           `json:"parameters,omitempty"`
		RequestBody *message              `json:"requestBody,omitempty"`
		Responses   map[string]message    `json:"responses"`
	}
	parameter struct {
		Name        string  `json:"name"`
		In          string  `json:"in"`
		Description string  `json:"description,omitempty"`
		Required    bool    `json:"required,omitempty"`
		Schema      *schema `json:"schema"`
	}
	message struct {
		Description string                        `json:"description,omitempty"`
		Content     map[string]map[string]*schema `json:"content,omitempty"`
	}
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

var callers = map[level]string{
	anyone: "Anyone may call this.",
	reader: "It needs the Unix socket, the token, loopback, or a network in http_allow.",
	writer: "It needs the Unix socket or the token.",
	owner:  "It needs the Unix socket, as root or the agent's own user.",
}

// openAPI builds the document from the route table and the types that the handlers use, so it cannot lag behind them.
func (s *Server) openAPI(w http.ResponseWriter, _ *http.Request, _ query) error {
	doc := document{
		OpenAPI:    "3.0.3",
		Info:       map[string]string{"title": "swimd", "version": s.cfg.Agent.Status().Version},
		Paths:      map[string]map[string]operationObject{},
		Components: components{schemas{}, map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}},
	}
	described := operations()
	for _, rt := range s.routes() {
		path := publicPath(rt.path)
		if doc.Paths[path] == nil {
			doc.Paths[path] = map[string]operationObject{}
		}
		doc.Paths[path][strings.ToLower(rt.method)] = describe(rt, described[rt.method+" "+path], doc.Components.Schemas)
	}
	return writeJSON(w, doc)
}

func describe(rt route, op operation, named schemas) operationObject {
	status := cmp.Or(op.status, http.StatusOK)
	object := operationObject{ID: op.id, Summary: op.summary, Description: callers[rt.need], Responses: map[string]message{
		strconv.Itoa(status): op.answer.message(http.StatusText(status), named),
		"default":            as[api.Problem]("application/problem+json").message("An RFC 9457 problem document", named),
	}}
	if op.request != nil {
		object.RequestBody = new(op.request.message("", named))
	}
	switch token := (map[string][]string{"token": {}}); rt.need {
	case reader:
		object.Security = []map[string][]string{{}, token}
	case writer:
		object.Security = []map[string][]string{token}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(publicPath(rt.path), -1) {
		object.Parameters = append(object.Parameters, parameter{Name: match[1], In: "path", Required: true, Schema: &schema{Type: "string"}})
	}
	for _, name := range rt.params {
		p := queryParameters[name]
		object.Parameters = append(object.Parameters, parameter{Name: name, In: "query", Description: p.meaning, Schema: named.of(cmp.Or(p.kind, reflect.TypeFor[string]()))})
	}
	if rt.path == valuePath {
		object.Parameters = append(object.Parameters, conditionHeaders...)
		if rt.method == http.MethodGet {
			object.Responses[strconv.Itoa(http.StatusNotModified)] = message{Description: "The key has a version that If-None-Match names"}
		}
	}
	return object
}

func (b bodies) message(description string, named schemas) message {
	m := message{Description: description, Content: map[string]map[string]*schema{}}
	for _, body := range b {
		m.Content[body.mediaType] = map[string]*schema{"schema": named.of(body.kind)}
	}
	return m
}
