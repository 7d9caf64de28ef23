package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/swimd/swimd/internal/textfile"
)

// findFiles lists the config files that path stands for, in the order to read them.
func findFiles(path string) ([]string, error) {
	if path == "" {
		return filesOfLayout(SystemDir)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	if files, err := filesOfLayout(path); err != nil || len(files) > 0 {
		return files, err
	}
	return tomlFiles(path)
}

// filesOfLayout lists swimd.toml and conf.d/*.toml, as far as they exist.
func filesOfLayout(dir string) ([]string, error) {
	files, err := tomlFiles(filepath.Join(dir, "conf.d"))
	main := filepath.Join(dir, "swimd.toml")
	if _, err := os.Lstat(main); !errors.Is(err, fs.ErrNotExist) {
		files = append([]string{main}, files...)
	}
	return files, err
}

func tomlFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	var files []string
	for _, entry := range entries {
		// Editors keep their locks under names that start with a dot.
		if name := entry.Name(); strings.HasSuffix(name, ".toml") && name[0] != '.' && !entry.IsDir() {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, nil
}

// readFile lays a file over c. Tags, services and bridges add up; any other key replaces.
func (c *Config) readFile(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("cannot read the config: %w", err)
	}
	// TOML would keep the carriage returns in a text of several lines, such as a check's script.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	tags, services, bridges := c.Tags, c.Services, c.Bridges
	c.Tags, c.Services, c.Bridges = nil, nil, nil
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(c); err != nil {
		return explain(path, text, err)
	}
	maps.Copy(tags, c.Tags)
	c.Tags, c.Services, c.Bridges = tags, append(services, c.Services...), append(bridges, c.Bridges...)

	if key, err := c.checkEach(); err != nil {
		return fmt.Errorf("%s: %s: %w", locate(path, text, key, 0), key, err)
	}
	if i, err := checkServices(c.Services); err != nil {
		return fmt.Errorf("%s: %w", locate(path, text, "service", i-len(services)), err)
	}
	if i, err := checkBridges(c.Bridges); err != nil {
		return fmt.Errorf("%s: %w", locate(path, text, "bridge", i-len(bridges)), err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	c.anchorPaths(dir)
	return err
}
