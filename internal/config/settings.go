package config

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Setting describes one flag, with the variables that stand in for it.
type Setting struct {
	Flag      string
	Variables []string
	Help      string
	Default   string
	Repeats   bool

	field int // its index in Config
}

// Settings lists the flags that set a field of Config.
func Settings() []Setting {
	var settings []Setting
	preset := reflect.ValueOf(defaults()).Elem()
	for field, value := range preset.Fields() {
		if field.Tag.Get("help") == "" {
			continue
		}
		name := cmp.Or(field.Tag.Get("flag"), keyOf(field))
		s := Setting{
			Flag:      strings.ReplaceAll(name, "_", "-"),
			Variables: slices.Compact([]string{variable(name), variable(keyOf(field))}),
			Help:      field.Tag.Get("help"),
			Default:   field.Tag.Get("default"),
			Repeats:   value.Kind() == reflect.Slice || value.Kind() == reflect.Map,
			field:     field.Index[0],
		}
		if s.Default == "" && !s.Repeats {
			s.Default = fmt.Sprint(value)
		}
		settings = append(settings, s)
	}
	return settings
}

func keyOf(field reflect.StructField) string { return field.Tag.Get("toml") }

func variable(name string) string { return "SWIMD_" + strings.ToUpper(name) }

// set replaces a value or a list, or adds to the tags.
func (s Setting) set(c *Config, texts []string) error {
	field := reflect.ValueOf(c).Elem().Field(s.field)
	switch field.Kind() {
	case reflect.Map:
		return c.addTags(texts)
	case reflect.Slice:
		items := splitList(strings.Join(texts, ","))
		field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
		for i, item := range items {
			if err := parseInto(field.Index(i), item); err != nil {
				return err
			}
		}
		return nil
	default:
		return parseInto(field, texts[len(texts)-1])
	}
}

func (c *Config) addTags(pairs []string) error {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not a tag: write KEY=VALUE", pair)
		}
		c.Tags[key] = value
	}
	return nil
}

func parseInto(v reflect.Value, text string) error {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		*target = n
	default:
		v.SetString(text)
	}
	return nil
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// NeedRestart lists the keys that next changes and that a reload cannot apply.
func (c *Config) NeedRestart(next *Config) []string {
	var keys []string
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		nextValue := reflect.ValueOf(next).Elem().FieldByIndex(field.Index)
		if field.Tag.Get("live") == "" && !reflect.DeepEqual(value.Interface(), nextValue.Interface()) {
			keys = append(keys, keyOf(field))
		}
	}
	return keys
}
