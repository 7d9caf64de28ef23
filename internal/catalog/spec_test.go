package catalog_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
}

func TestRegistrationsGetOneSpelling(t *testing.T) {
	got, err := catalog.Spec{ID: "Web", Port: 80, Protocol: "TCP", Address: "::ffff:10.0.0.1", Tags: []string{"V2", "a", "v2"}}.Normalize()
	want := catalog.Spec{ID: "web", Name: "web", Port: 80, Protocol: "tcp", Address: "10.0.0.1", Tags: []string{"a", "v2"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestWhatCannotBeServedIsRefusedWithTheCause(t *testing.T) {
	for text, edit := range map[string]func(*catalog.Spec){
		"port 99999":                       func(s *catalog.Spec) { s.Port = 99999 },
		"port 0":                           func(s *catalog.Spec) { s.Port = 0 },
		"weight 256":                       func(s *catalog.Spec) { s.Weight = 256 },
		"priority -1":                      func(s *catalog.Spec) { s.Priority = -1 },
		"contains ' '":                     func(s *catalog.Spec) { s.Name = "my web" },
		"contains '.'":                     func(s *catalog.Spec) { s.Tags = []string{"v1.2"} },
		"contains '\u212a'":                func(s *catalog.Spec) { s.Name = "\u212aelvin" }, // its lower case is ASCII
		"contains '/'":                     func(s *catalog.Spec) { s.ID = "a/b" },
		"only dots":                        func(s *catalog.Spec) { s.ID = ".." },
		"service tag is empty":             func(s *catalog.Spec) { s.Tags = []string{""} },
		"63 bytes long and the limit is 6": func(s *catalog.Spec) { s.Name = strings.Repeat("a", 63) },
		"underscore":                       func(s *catalog.Spec) { s.Name = "_web" },
		"hyphen":                           func(s *catalog.Spec) { s.Name = "web-" },
		"list of members":                  func(s *catalog.Spec) { s.Name = "Swimd" },
		"use tcp or udp":                   func(s *catalog.Spec) { s.Protocol = "http" },
		"not an IP address":                func(s *catalog.Spec) { s.Address = "db.example.net" },
		"cannot be dialled":                func(s *catalog.Spec) { s.Address = "0.0.0.0" },
		"4097 bytes and the limit is 4096": func(s *catalog.Spec) { s.Meta = map[string]string{"k": strings.Repeat("v", 4096)} },
		"not UTF-8":                        func(s *catalog.Spec) { s.Meta = map[string]string{"k": "\xff"} },
	} {
		spec := catalog.Spec{ID: "web", Port: 80}
		edit(&spec)
		_, err := spec.Normalize()
		wantError(t, err, text)
	}
}

func TestLimitsAreInclusiveAndStateTheSize(t *testing.T) {
	tags := func(size int) map[string]string { return map[string]string{"k": strings.Repeat("v", size-1)} }
	if a, b := catalog.CheckTags(tags(16384)), catalog.CheckInstanceCount(1000); a != nil || b != nil {
		t.Errorf("at the limits: %v, %v", a, b)
	}
	if !errors.Is(catalog.CheckTags(tags(16385)), catalog.ErrTooLarge) || errors.Is(catalog.CheckDrainReason("\xff"), catalog.ErrTooLarge) {
		t.Error("ErrTooLarge must match a size past its limit, and nothing else")
	}
	wantError(t, catalog.CheckTags(tags(16385)), "16385 bytes and the limit is 16384")
	wantError(t, catalog.CheckTags(map[string]string{"a=b": ""}), `key "a=b"`)
	wantError(t, catalog.CheckInstanceCount(1001), "1001 instances and the limit is 1000")
	wantError(t, catalog.CheckDrainReason(strings.Repeat("x", 1025)), "1025 bytes and the limit is 1024")
}

func TestMemberNamesMayBeDottedHostNames(t *testing.T) {
	if got, err := catalog.MemberName("Web-1.Example.NET."); got != "web-1.example.net" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for name, text := range map[string]string{
		"": "empty", "a..b": "empty label", "a b": "' '", strings.Repeat("a", 64): "limit is 63", strings.Repeat("a.", 120): "limit is 234",
	} {
		_, err := catalog.MemberName(name)
		wantError(t, err, text)
	}
}

func TestARepeatedRegistrationEncodesTheSame(t *testing.T) {
	spec := catalog.Spec{ID: "web", Port: 80, Meta: map[string]string{"a": "1", "b": "2", "c": "3", "d": "4"}}
	first := catalogtest.Instance(spec, true)
	for range 20 {
		if again := catalogtest.Instance(spec, true); !bytes.Equal(again.Value, first.Value) {
			t.Fatalf("got %x, then %x", first.Value, again.Value)
		}
	}
}
