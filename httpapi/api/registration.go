package api

import (
	"encoding/json"
	"fmt"
	"time"
)

// Registration describes one instance of a service. It is the body of
// PUT /v1/self/services/{id}, and a [[service]] table in the config file.
type Registration struct {
	// Name is the service's name. It defaults to the instance's id.
	Name string `json:"name,omitempty" toml:"name" cbor:"1,keyasint,omitempty"`
	Port int    `json:"port" toml:"port" cbor:"2,keyasint,omitempty"`
	// Protocol is "tcp", the default, or "udp".
	Protocol string `json:"protocol,omitempty" toml:"protocol" cbor:"3,keyasint,omitempty"`
	// Address is an IP address. It defaults to the member's.
	Address string            `json:"address,omitempty" toml:"address" cbor:"4,keyasint,omitempty"`
	Tags    []string          `json:"tags,omitempty" toml:"tags" cbor:"5,keyasint,omitempty"`
	Meta    map[string]string `json:"meta,omitempty" toml:"meta" cbor:"6,keyasint,omitempty"`
	// Weight is 0 to 255. Nil means 100.
	Weight *int `json:"weight,omitempty" toml:"weight" cbor:"7,keyasint"`
	// Priority is SRV's: clients try lower numbers first.
	Priority int `json:"priority,omitempty" toml:"priority" cbor:"8,keyasint,omitempty"`
	// Check decides whether the instance is healthy. Without one it always is.
	Check *Check `json:"check,omitempty" toml:"check" cbor:"9,keyasint,omitempty"`
}

// Check says how the agent judges an instance. Exactly one of HTTP, TCP,
// Command, TTL and Unit is set. Zero values elsewhere mean the default.
type Check struct {
	// HTTP is a URL, or a path on the instance itself, that must answer with a status below 400.
	HTTP string `json:"http,omitempty" toml:"http" cbor:"1,keyasint,omitempty"`
	// TCP is a host:port, or a :port on the instance's address, that must accept a connection.
	TCP string `json:"tcp,omitempty" toml:"tcp" cbor:"2,keyasint,omitempty"`
	// Command must exit with status 0. It is accepted from config files only.
	Command Command `json:"command,omitempty" toml:"command" cbor:"3,keyasint,omitempty"`
	// TTL is how long a heartbeat keeps the instance healthy.
	TTL Duration `json:"ttl,omitempty" toml:"ttl" cbor:"4,keyasint,omitempty"`
	// Unit is a systemd unit that must be active.
	Unit string `json:"unit,omitempty" toml:"unit" cbor:"5,keyasint,omitempty"`

	Interval Duration `json:"interval,omitempty" toml:"interval" cbor:"6,keyasint,omitempty"`
	Timeout  Duration `json:"timeout,omitempty" toml:"timeout" cbor:"7,keyasint,omitempty"`
	// Rise is how many passes in a row make an unhealthy instance healthy.
	Rise int `json:"rise,omitempty" toml:"rise" cbor:"8,keyasint,omitempty"`
	// Fall is how many failures in a row make a healthy instance unhealthy.
	Fall int `json:"fall,omitempty" toml:"fall" cbor:"9,keyasint,omitempty"`
	// ExpireAfter deregisters an instance that has been unhealthy for this long.
	ExpireAfter Duration `json:"expire_after,omitempty" toml:"expire_after" cbor:"10,keyasint,omitempty"`
	// TLSSkipVerify lets an HTTP check accept any certificate.
	TLSSkipVerify bool `json:"tls_skip_verify,omitempty" toml:"tls_skip_verify" cbor:"11,keyasint,omitempty"`
}

// Command is a program and its arguments. Written as one string, it is a line for /bin/sh.
type Command []string

// UnmarshalText reads a shell line.
func (c *Command) UnmarshalText(line []byte) error {
	*c = Command{"/bin/sh", "-c", string(line)}
	return nil
}

// UnmarshalJSON reads a shell line or an array.
func (c *Command) UnmarshalJSON(data []byte) error {
	var line string
	if json.Unmarshal(data, &line) == nil && line != "" {
		return c.UnmarshalText([]byte(line))
	}
	return json.Unmarshal(data, (*[]string)(c))
}

// Duration is a time.Duration that is written as text, such as "1.5s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a duration: write a number and a unit, such as "500ms", "10s" or "2h"; units are in lower case, and a day is "24h"`, text)
	}
	*d = Duration(parsed)
	return nil
}

// Source says where a registration came from, and so how long it lasts.
type Source string

// The sources.
const (
	SourceConfig Source = "config" // until it is taken out of the file
	SourceAPI    Source = "api"    // until it is deregistered or expires
	SourceHeld   Source = "held"   // while its holder stays connected
)

// LocalInstance is an instance as the agent beside it knows it.
type LocalInstance struct {
	ID string `json:"id"`
	Registration
	Source  Source `json:"source"`
	Healthy bool   `json:"healthy"`
	// Output is what the check last said. It is never gossiped.
	Output    string    `json:"output,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
}
