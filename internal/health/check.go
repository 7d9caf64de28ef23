// Package health owns judging an instance from beside it: it validates checks,
// runs them, and applies their thresholds. It knows nothing of gossip, and a
// check's output never leaves the member.
package health

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
)

// The defaults of a check that samples.
const (
	DefaultInterval = api.Duration(5 * time.Second)
	DefaultTimeout  = api.Duration(2 * time.Second)
	DefaultRise     = 1
	DefaultFall     = 2
)

const (
	minDuration = api.Duration(10 * time.Millisecond)
	maxTarget   = 2048
)

var (
	unitName   = regexp.MustCompile(`^[a-zA-Z0-9:_.\\-]+(@[a-zA-Z0-9:_.\\@-]+)?$`)
	unitSuffix = regexp.MustCompile(`\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$`)
)

// Normalize returns a check with its defaults filled in, or the reason why it cannot run.
func Normalize(c api.Check) (api.Check, error) {
	if err := cmp.Or(checkKind(c), checkNumbers(c), checkTarget(c)); err != nil {
		return c, err
	}
	if c.Unit != "" && !unitSuffix.MatchString(c.Unit) {
		c.Unit += ".service"
	}
	if c.Unit != "" || c.TTL != 0 {
		// These are told of each change, and have nothing to sample.
		c.Interval, c.Timeout, c.Rise, c.Fall = 0, 0, 0, 0
		return c, nil
	}
	c.Interval, c.Timeout = cmp.Or(c.Interval, DefaultInterval), cmp.Or(c.Timeout, DefaultTimeout)
	c.Rise, c.Fall = cmp.Or(c.Rise, DefaultRise), cmp.Or(c.Fall, DefaultFall)
	return c, nil
}

func checkKind(c api.Check) error {
	kinds := 0
	for _, set := range []bool{c.HTTP != "", c.TCP != "", len(c.Command) > 0, c.TTL != 0, c.Unit != ""} {
		if set {
			kinds++
		}
	}
	if kinds != 1 {
		return fmt.Errorf("a check needs exactly one of http, tcp, command, ttl and unit, and this one has %d", kinds)
	}
	return nil
}

func checkNumbers(c api.Check) error {
	if c.Rise < 0 || c.Fall < 0 {
		return errors.New("a check's rise and fall count results in a row: use 1 or more")
	}
	atLeast := func(name string, d api.Duration) error {
		if d != 0 && d < minDuration {
			return fmt.Errorf(`a check's %s of %v is below the limit of %v: write it with its unit, such as "10s"`, name, d, minDuration)
		}
		return nil
	}
	return cmp.Or(atLeast("interval", c.Interval), atLeast("timeout", c.Timeout), atLeast("ttl", c.TTL), atLeast("expire_after", c.ExpireAfter))
}

func checkTarget(c api.Check) error {
	switch size := len(c.HTTP) + len(c.TCP); {
	case size > maxTarget:
		return fmt.Errorf("a check's target has %d bytes, and the limit is %d", size, maxTarget)
	case c.HTTP != "" && !validURL(c.HTTP):
		return fmt.Errorf(`cannot check %q over http: write a URL such as "http://localhost:8080/health", or a path such as "/health"`, c.HTTP)
	case c.TCP != "" && !validHostPort(c.TCP):
		return fmt.Errorf(`cannot check %q over tcp: write "HOST:PORT", or ":PORT" for the instance's own address`, c.TCP)
	case c.Unit != "" && (len(c.Unit) > 255 || !unitName.MatchString(c.Unit)):
		return fmt.Errorf(`%.255q is not the name of a systemd unit, such as "nginx.service"`, c.Unit)
	case len(c.Command) > 0 && c.Command[0] == "":
		return errors.New("a check's command must start with the program to run")
	}
	return nil
}

func validURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Port() != "" && !validHostPort(u.Host) {
		return false
	}
	return strings.HasPrefix(text, "/") || (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func validHostPort(text string) bool {
	_, port, _ := net.SplitHostPort(text)
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0
}
