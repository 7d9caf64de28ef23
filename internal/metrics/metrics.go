// Package metrics owns the names and labels of the Prometheus metrics. No label
// names a member or a service, so the number of series does not grow with
// the cluster. It counts nothing itself: values are read at each scrape.
package metrics

import (
	"net/http"
	"sync"

	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/groups"
)

// Reading is the agent's state at one scrape.
type Reading struct {
	Self     api.Self
	Services []api.Service
	// Changes counts the times that a member has taken each status.
	Changes          map[api.Status]uint64
	DNSReplies       func(rcode int) uint64
	Events           disseminate.EventCounts
	Groups           []groups.Account
	Rejected         uint64
	ReloadOK, DiskOK bool
}

// Handler serves the metrics. An agent that is never scraped never builds them.
func Handler(read func() Reading) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(read))
		// A compressor's buffers would outweigh the few kilobytes that it saves.
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

type collector func() Reading

func (c collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	r, out := c(), output(ch)
	out.agent(r)
	out.cluster(r)
	out.traffic(r)
	out.events(r.Events)
	for _, g := range r.Groups {
		out.group(g)
	}
	out.values(r.Self.Values)
}

func (out output) agent(r Reading) {
	out.gauge("build_info", "Always 1. The label is the version.", 1, "version", r.Self.Version)
	out.gauge("ready", "1 once the agent has heard from its cluster.", oneIf(r.Self.Ready))
	out.gauge("draining", "1 while this member's instances are out of answers.", oneIf(r.Self.Draining))
	out.gauge("local_health", "The agent's doubt of its own network and CPU, from 0 (none) to 8.", r.Self.Health)
	out.gauge("problems", "The number of problems that `swimd status` lists.", len(r.Self.Problems))
	out.gauge("keys", "The number of installed keys.", len(r.Self.Keys))
	out.gauge("reload_ok", "0 if the last reload failed.", oneIf(r.ReloadOK))
	out.gauge("disk_ok", "0 if the last write to the state file or the event log failed.", oneIf(r.DiskOK && r.Events.LogFault == nil))
}

func (out output) cluster(r Reading) {
	for _, status := range api.Statuses() {
		out.gauge("members", "Known members, by status.", r.Self.Members[status], "status", string(status))
		out.counter("member_changes_total", "Times that a member has taken a status.", r.Changes[status], "status", string(status))
	}
	var healthy, unhealthy, unavailable int
	for _, service := range r.Services {
		healthy, unhealthy = healthy+service.Healthy, unhealthy+service.Instances-service.Healthy
		unavailable += oneIf(service.Healthy == 0)
	}
	const instances = "Known instances in the whole cluster, by health."
	out.gauge("instances", instances, healthy, "health", "healthy")
	out.gauge("instances", instances, unhealthy, "health", "unhealthy")
	out.gauge("services", "Known services.", len(r.Services))
	out.gauge("services_unavailable", "Known services with no healthy instance.", unavailable)
}

func (out output) traffic(r Reading) {
	out.counter("gossip_sent_bytes_total", "Bytes of gossip sent.", r.Self.BytesSent)
	out.counter("gossip_received_bytes_total", "Bytes of gossip received.", r.Self.BytesReceived)
	out.counter("gossip_rejected_total", "Datagrams and connections that were not authentic.", r.Rejected)
	for rcode := dns.RcodeSuccess; rcode <= dns.RcodeRefused; rcode++ {
		out.counter("dns_replies_total", "DNS replies, by response code.", r.DNSReplies(rcode), "rcode", dns.RcodeToString[rcode])
	}
}

func (out output) events(counts disseminate.EventCounts) {
	out.counter("events_published_total", "Events published on this agent.", counts.Published)
	out.counter("events_delivered_total", "Events delivered on this agent.", counts.Delivered)
	out.counter("events_missed_total", "Events known to be lost to gaps.", counts.Missed)
	out.counter("publishes_refused_total", "Publishes that were refused.", counts.Refused)
	out.counter("event_pulls_total", "Requests to other members for missing events.", counts.Pulls)
	out.gauge("event_batches_held", "Batches of events that wait for a predecessor.", counts.Held)
	out.gauge("event_origins", "Runs of agents that this one tracks events of.", counts.Origins)
	out.gauge("event_log_bytes", "The size of the log of events.", int(counts.LogBytes))
}

func (out output) group(g groups.Account) {
	label := []string{"group", g.Name}
	out.gauge("group_lag", "Events that the group has not acknowledged, as far as this agent knows.", int(g.Lag), label...)
	out.gauge("group_consumers", "The group's instances on all live members.", g.CountConsumers(), label...)
	out.counter("group_acknowledged_total", "Events that this agent's consumers acknowledged.", g.Acknowledged, label...)
	out.counter("group_retried_total", "Attempts on this agent that failed, and are to be repeated.", g.Retried, label...)
	out.counter("group_dead_lettered_total", "Events that this agent gave up after the last attempt.", g.DeadLettered, label...)
	out.counter("group_gaps_total", "Gaps given to this agent's consumers.", g.Gaps, label...)
}

func (out output) values(counts api.ValueCounts) {
	out.gauge("kv_keys", "Keys of shared values.", counts.Keys)
	out.gauge("kv_bytes", "What the shared values count towards their limit.", counts.Bytes)
	out.gauge("kv_conflicts", "Keys that have concurrent versions.", counts.Conflicts)
}

// output takes samples, each with no label or with one label's name and value.
type output chan<- prometheus.Metric

func (out output) gauge(name, help string, value int, label ...string) {
	out.sample(prometheus.GaugeValue, name, help, float64(value), label)
}

func (out output) counter(name, help string, value uint64, label ...string) {
	out.sample(prometheus.CounterValue, name, help, float64(value), label)
}

func (out output) sample(kind prometheus.ValueType, name, help string, value float64, label []string) {
	names, values := label[:len(label)/2], label[len(label)/2:]
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("swimd_"+name, help, names, nil), kind, value, values...)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
