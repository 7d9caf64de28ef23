package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Sources are where settings come from. A flag beats a variable, which beats a file.
type Sources struct {
	// Path is --config: a file or a folder.
	Path string
	// Flags holds the values given, in order, by the flag's name.
	Flags map[string][]string
	// Getenv reads a variable. An empty one counts as unset.
	Getenv func(string) string
}

// UsageError is a bad flag or variable, as opposed to a bad file.
type UsageError struct{ error }

// Load reads and checks the settings. An error names the flag, variable, or file and line at fault.
func Load(from Sources) (*Config, error) {
	c := defaults()
	c.Tags = map[string]string{}
	files, err := findFiles(cmp.Or(from.Path, from.Getenv(variable("config"))))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := c.readFile(file); err != nil {
			return nil, err
		}
	}
	for _, s := range Settings() {
		if err := c.override(s, from); err != nil {
			return nil, err
		}
	}
	if err := c.fillFromHost(from.Getenv); err != nil {
		return nil, err
	}
	if err := c.checkTogether(); err != nil {
		return nil, err
	}
	return c, nil
}

// override applies a setting's variables, then its flag.
func (c *Config) override(s Setting, from Sources) error {
	apply := func(source string, texts []string) error {
		if len(texts) == 0 {
			return nil
		}
		err := s.set(c, texts)
		if err == nil {
			_, err = c.checkEach()
		}
		if err != nil {
			return UsageError{fmt.Errorf("%s: %w", source, err)}
		}
		return nil
	}
	for _, name := range s.Variables {
		text := strings.TrimSpace(from.Getenv(name))
		texts := splitList(text)
		if !s.Repeats && text != "" {
			texts = []string{text}
		}
		if err := apply(name, texts); err != nil {
			return err
		}
	}
	return apply("--"+s.Flag, from.Flags[s.Flag])
}

// fillFromHost supplies the defaults that depend on where the agent runs.
func (c *Config) fillFromHost(getenv func(string) string) error {
	if c.Name == "" {
		host, err := os.Hostname()
		if c.Name = host; err == nil {
			err = checkName(host)
		}
		if err != nil {
			return fmt.Errorf("cannot name this member after its host: %w; give a name with --name", err)
		}
	}
	c.Profile = strings.ToLower(c.Profile)
	c.Name = strings.ToLower(strings.TrimSuffix(c.Name, "."))
	c.Domain = strings.ToLower(strings.Trim(c.Domain, "."))
	here, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	c.anchorPaths(here)
	return c.fillPaths(getenv)
}
