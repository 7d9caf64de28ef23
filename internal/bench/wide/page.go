//go:build linux

package wide

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/swimd/swimd/httpapi/api"
)

// pageFile finds the files that the document, or one of its scripts, refers to.
var pageFile = regexp.MustCompile(`["'](?:page|\.)/([\w-]+\.\w+)["']`)

// pageLoads makes the requests that the page does. No browser runs it.
func pageLoads(s *site) ([]operation, error) {
	c := s.overTCP()
	poll := func() error {
		return cmp.Or(c.call(http.MethodGet, "/v1/self", "", "subject"), c.call(http.MethodGet, "/v1/services", "", everywhere))
	}
	return []operation{
		s.afterChange(operation{name: "page: all that it asks for as it opens", run: func() error {
			return cmp.Or(c.loadFile("/", map[string]bool{}), c.snapshot(""), poll(), c.loadUnhealthy())
		}}),
		s.afterChange(operation{name: "page: what it asks for every 2 s", run: poll}),
	}, nil
}

func (c *caller) loadFile(path string, loaded map[string]bool) error {
	if loaded[path] {
		return nil
	}
	loaded[path] = true
	err := c.call(http.MethodGet, path, "", "")
	for _, match := range pageFile.FindAllStringSubmatch(c.body.String(), -1) {
		err = cmp.Or(err, c.loadFile("/page/"+match[1], loaded))
	}
	return err
}

// loadUnhealthy follows the list of services, which is the last answer.
func (c *caller) loadUnhealthy() error {
	var services []api.Service
	err := json.Unmarshal(c.body.Bytes(), &services)
	for _, s := range services {
		if s.Healthy < s.Instances {
			err = cmp.Or(err, c.call(http.MethodGet, "/v1/services/"+s.Name+"?all=true", "", `"healthy":false`))
		}
	}
	return err
}
