package bridge

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

type tags = map[string]string

func TestRulesTurnTagsIntoInstances(t *testing.T) {
	web := Rule{Match: tags{"role": "web"}, Name: "web", Port: 80, PortTag: "port"}
	byTag := Rule{NameTag: "role", PortTag: "port", Tags: []string{"old"}, TagsFrom: []string{"dc", "version"}}
	for name, test := range map[string]struct {
		rules         []Rule
		tags          tags
		want, problem string
	}{
		"a match":                         {[]Rule{web}, tags{"role": "web"}, "web:80[]", ""},
		"another value":                   {[]Rule{web}, tags{"role": "db"}, "", ""},
		"the port's tag beats the port":   {[]Rule{web}, tags{"role": "web", "port": " 81"}, "web:81[]", ""},
		"any value needs the tag":         {[]Rule{{Match: tags{"ssh": "*"}, Name: "ssh", Port: 22}}, tags{}, "", ""},
		"any value":                       {[]Rule{{Match: tags{"ssh": "*"}, Name: "ssh", Port: 22}}, tags{"ssh": ""}, "ssh:22[]", ""},
		"all from tags":                   {[]Rule{byTag}, tags{"role": "DB", "port": "5432", "dc": "East", "version": "1.2"}, "db:5432[east old]", ""},
		"no port at all":                  {[]Rule{byTag}, tags{"role": "db"}, "", ""},
		"a tag with no key is not a port": {[]Rule{{Name: "ssh", Port: 22}}, tags{"": "x"}, "ssh:22[]", ""},
		"the first rule for an id":        {[]Rule{web, byTag, {ID: "tls", Name: "web", Port: 443}}, tags{"role": "web", "port": "81"}, "web:81[]web:443[]", ""},
		"a port that is none":             {[]Rule{web, {Name: "ssh", Port: 22}}, tags{"role": "web", "port": "http"}, "ssh:22[]", `holds "http"`},
		"a port out of range":             {[]Rule{web}, tags{"role": "web", "port": "99999"}, "", "99999 is out of range"},
		"a name that DNS cannot carry":    {[]Rule{byTag}, tags{"role": "my db", "port": "1"}, "", `"my db"`},
		"the name of the list of agents":  {[]Rule{byTag}, tags{"role": "swimd", "port": "1"}, "", "is taken"},
	} {
		t.Run(name, func(t *testing.T) {
			specs, problem := instances(test.rules, test.tags)
			var got string
			for _, s := range specs {
				got += fmt.Sprint(s.Name, ":", s.Port, s.Tags)
			}
			if got = strings.ReplaceAll(got, " [", "["); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if (problem == nil) != (test.problem == "") || !strings.Contains(fmt.Sprint(problem), test.problem) {
				t.Errorf("the problem is %v, want %s", problem, test.problem)
			}
		})
	}
}

func TestMemberlistMetadataBecomesTags(t *testing.T) {
	for meta, want := range map[string]tags{
		"":                                 nil,
		`{"role":"web","port":80,"a":[1]}`: {"role": "web", "port": "80", "a": "[1]"},
		`[1]`:                              {"meta": "[1]"},
		"shard 4":                          {"meta": "shard 4"},
		"\xff\x00":                         {"meta_base64": "/wA="},
	} {
		if got := metaTags([]byte(meta)); !maps.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", meta, got, want)
		}
	}
}
