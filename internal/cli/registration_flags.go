package cli

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/health"
)

// registrationFlags are those that register and run share. Interval is the default to show.
func registrationFlags(interval string) []cli.Flag {
	number := func(name, usage, preset string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: preset}
	}
	duration := func(name, usage, preset string) cli.Flag {
		return &cli.DurationFlag{Name: name, Usage: usage, DefaultText: preset}
	}
	return []cli.Flag{
		number("port", "the `PORT` that the instance listens on", "none; required"),
		&cli.StringFlag{Name: "protocol", Usage: "`tcp` or udp", DefaultText: "tcp"},
		&cli.StringFlag{Name: "address", Usage: "the instance's own `IP` address", DefaultText: "the member's"},
		listFlag("tag", "a `TAG`, which DNS can filter by"),
		listFlag("meta", "a `KEY=VALUE` that callers can read"),
		number("weight", "its share of the load: `N` from 0 to 255", "100"),
		number("priority", "clients try a lower `N` first", "0"),
		&cli.StringFlag{Name: "check-http", Usage: "healthy while this `URL`, or path on the instance, answers with a status below 400"},
		&cli.StringFlag{Name: "check-tcp", Usage: "healthy while `HOST:PORT`, or :PORT, accepts connections"},
		&cli.StringFlag{Name: "check-unit", Usage: "healthy while this systemd `UNIT` is active"},
		duration("check-ttl", "healthy for this `DURATION` after each heartbeat", "none"),
		duration("interval", "the `DURATION` between checks", interval),
		duration("timeout", "the `DURATION` after which a check has failed", health.DefaultTimeout.String()),
		number("rise", "`N` passes in a row make it healthy", strconv.Itoa(health.DefaultRise)),
		number("fall", "`N` failures in a row make it unhealthy", strconv.Itoa(health.DefaultFall)),
		duration("expire-after", "deregister it once unhealthy for this `DURATION`", "never"),
		switchFlag("tls-skip-verify", "let an HTTPS check accept any certificate"),
	}
}

// parseRegistration leaves the judging of values to the agent, which has the one set of rules.
func parseRegistration(c *cli.Context) (api.Registration, error) {
	if !c.IsSet("port") {
		return api.Registration{}, misuse("--port is missing: give the port that the service listens on")
	}
	meta, err := parsePairs(c.StringSlice("meta"))
	if err != nil {
		return api.Registration{}, err
	}
	r := api.Registration{
		Name: c.String("service"), Port: c.Int("port"), Protocol: c.String("protocol"), Address: c.String("address"),
		Tags: c.StringSlice("tag"), Meta: meta, Priority: c.Int("priority"),
	}
	if c.IsSet("weight") {
		r.Weight = new(c.Int("weight"))
	}
	duration := func(name string) api.Duration { return api.Duration(c.Duration(name)) }
	check := api.Check{
		HTTP: c.String("check-http"), TCP: c.String("check-tcp"), Unit: c.String("check-unit"), TTL: duration("check-ttl"),
		Interval: duration("interval"), Timeout: duration("timeout"), Rise: c.Int("rise"), Fall: c.Int("fall"),
		ExpireAfter: duration("expire-after"), TLSSkipVerify: c.Bool("tls-skip-verify"),
	}
	if namesCheck(c) || !reflect.ValueOf(check).IsZero() {
		r.Check = &check
	}
	return r, nil
}

// namesCheck is true of an empty --check-http too, which must be refused and not mean "always healthy".
func namesCheck(c *cli.Context) bool {
	return slices.ContainsFunc(c.LocalFlagNames(), func(name string) bool { return strings.HasPrefix(name, "check-") })
}
