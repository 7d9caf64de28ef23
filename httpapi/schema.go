package httpapi

import (
	"encoding"
	"reflect"
	"strings"
	"time"
)

// schema is an OpenAPI 3.0 Schema Object.
type schema struct {
	Ref        string             `json:"$ref,omitempty"`
	Type       string             `json:"type,omitempty"`
	Format     string             `json:"format,omitempty"`
	Nullable   bool               `json:"nullable,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	Values     *schema            `json:"additionalProperties,omitempty"`
}

// schemas holds the named types that a document refers to.
type schemas map[string]*schema

// of describes what encoding/json makes of a type.
func (named schemas) of(t reflect.Type) *schema {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		s := named.of(t.Elem())
		s.Nullable = s.Ref == ""
		return s
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &schema{Type: "string"}
	case t == reflect.TypeFor[[]byte]():
		return &schema{Type: "string", Format: "byte"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.Slice:
		return &schema{Type: "array", Items: named.of(t.Elem())}
	case kind == reflect.Map:
		return &schema{Type: "object", Values: named.of(t.Elem())}
	case kind == reflect.Struct:
		return named.refTo(t)
	}
	return &schema{Type: "integer"}
}

func (named schemas) refTo(t reflect.Type) *schema {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if named[name] == nil {
		object := &schema{Type: "object", Properties: map[string]*schema{}}
		named[name] = object
		named.addFields(object, t, true)
	}
	return &schema{Ref: "#/components/schemas/" + name}
}

// addFields flattens embedded structs. The fields of one that may be nil are never required.
func (named schemas) addFields(object *schema, t reflect.Type, present bool) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Pointer:
			named.addFields(object, field.Type.Elem(), false)
		case field.Anonymous && name == "":
			named.addFields(object, field.Type, present)
		case name != "" && name != "-":
			object.Properties[name] = named.of(field.Type)
			if present && options == "" {
				object.Required = append(object.Required, name)
			}
		}
	}
}
