package display

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// Services is a table with each service's counts.
func Services(services []api.Service) string {
	t := Table{{"SERVICE", "HEALTHY", "INSTANCES"}}
	for _, s := range services {
		t.Add(s.Name, strconv.Itoa(s.Healthy), strconv.Itoa(s.Instances))
	}
	return t.String()
}

// Instances is a table of one service's instances.
func Instances(instances []api.Instance) string {
	t := Table{{"MEMBER", "ID", "ADDRESS", "HEALTH", "WEIGHT", "PRIORITY", "SOURCE", "TAGS", "META"}}
	for _, in := range instances {
		t.Add(in.Member, in.ID, endpoint(&in), cmp.Or(string(in.Reason), "healthy"),
			strconv.Itoa(int(in.Weight)), strconv.Itoa(int(in.Priority)), cmp.Or(in.Source, ownSource),
			strings.Join(in.Tags, ","), spaced(pairs(in.Meta)))
	}
	return t.withoutIdleSource().String()
}

func endpoint(in *api.Instance) string {
	text := netip.AddrPortFrom(in.Address, in.Port).String()
	if in.Protocol != "tcp" {
		text += "/" + in.Protocol
	}
	return text
}

// LocalInstances is a table of this member's instances, with what their checks last said.
func LocalInstances(instances []api.LocalInstance) string {
	t := Table{{"ID", "SERVICE", "PORT", "SOURCE", "HEALTH", "CHECKED", "OUTPUT"}}
	for _, in := range instances {
		health, checked := "unhealthy", "-"
		if in.Healthy {
			health = "healthy"
		}
		if !in.CheckedAt.IsZero() {
			checked = age(in.CheckedAt) + " ago"
		}
		t.Add(in.ID, cmp.Or(in.Name, in.ID), strconv.Itoa(in.Port), string(in.Source), health, checked, strings.TrimSpace(in.Output))
	}
	return t.String()
}
