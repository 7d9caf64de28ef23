package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const (
	// SystemDir is where config files are looked for when none is named.
	SystemDir = "/etc/swimd"
	// SocketName is the API socket's name in its folder.
	SocketName = "api.sock"

	keyFileName      = "keyring"
	systemRuntimeDir = "/run/swimd"
)

// SocketPaths lists where a local agent's socket may be, the user's first and the system's last.
func SocketPaths() []string {
	dirs := []string{os.Getenv("SWIMD_DATA_DIR")}
	if dir, err := userDataDir(os.Getenv); err == nil {
		dirs = append(dirs, dir)
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		dirs = append(dirs, filepath.Join(dir, "swimd")) // a unit of the user's systemd
	}
	var paths []string
	for _, dir := range append(dirs, systemRuntimeDir) {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, SocketName))
		}
	}
	return paths
}

func userDataDir(getenv func(string) string) (string, error) {
	if dir := getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "swimd"), nil
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state", "swimd"), nil
	}
	return "", errors.New("no folder for the agent's state, since HOME is not set: give one with --data-dir")
}

// fillPaths gives the paths that nothing set their defaults.
func (c *Config) fillPaths(getenv func(string) string) error {
	systemdDir := func(variable string) Path {
		first, _, _ := strings.Cut(getenv(variable), ":")
		return Path(first)
	}
	if c.DataDir == "" {
		c.DataDir = systemdDir("STATE_DIRECTORY")
	}
	if c.DataDir == "" {
		dir, err := userDataDir(getenv)
		if err != nil {
			return err
		}
		c.DataDir = Path(dir)
	}
	if c.KeyFile == "" {
		c.KeyFile = c.DataDir.join(keyFileName)
	}
	if runtime := systemdDir("RUNTIME_DIRECTORY"); c.Socket == "" && runtime != "" {
		c.Socket = runtime.join(SocketName)
	}
	if c.Socket == "" {
		c.Socket = c.DataDir.join(SocketName)
	}
	return nil
}

func (p Path) join(name string) Path { return Path(filepath.Join(string(p), name)) }

// anchorPaths makes relative paths start from dir, which is absolute.
func (c *Config) anchorPaths(dir string) {
	paths := []*Path{&c.KeyFile, &c.DataDir, &c.Socket, &c.TLSCert, &c.TLSKey}
	for i := range c.Bridges {
		paths = append(paths, &c.Bridges[i].KeyFile)
	}
	for _, p := range paths {
		if *p != "" && !filepath.IsAbs(string(*p)) {
			*p = Path(dir).join(string(*p))
		}
	}
}
