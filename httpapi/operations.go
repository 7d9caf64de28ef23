package httpapi

import (
	"net/http"
	"reflect"

	"github.com/swimd/swimd/httpapi/api"
)

// operation is what /openapi.json says of a route, beyond what the route table does.
type operation struct {
	id, summary     string
	request, answer bodies
	status          int // 200 if 0
}

// bodies lists the forms that a body may take. The type of an NDJSON one is that of a line.
type bodies []typedBody

type typedBody struct {
	mediaType string
	kind      reflect.Type
}

func as[T any](mediaType string) bodies { return bodies{{mediaType, reflect.TypeFor[T]()}} }
func asJSON[T any]() bodies             { return as[T]("application/json") }

func operations() map[string]operation {
	const empty = http.StatusNoContent
	anything := as[string]("*/*")
	return map[string]operation{
		"GET /healthz":               {"getHealth", "Whether the process serves", nil, asJSON[api.Healthy](), 0},
		"GET /readyz":                {"getReadiness", "Whether the agent has heard from its cluster", nil, asJSON[api.Healthy](), 0},
		"GET /metrics":               {"getMetrics", "Prometheus metrics", nil, as[string]("text/plain"), 0},
		"GET /openapi.json":          {"getOpenAPI", "This document", nil, anything, 0},
		"GET /debug/pprof/{profile}": {"getProfile", "One of Go's profiles", nil, anything, 0},
		"GET /":                      {"getPage", "The live page", nil, as[string]("text/html"), 0},
		"GET /page/{file}":           {"getPageFile", "A file of the live page", nil, anything, 0},

		"GET /v1/members":           {"listMembers", "List the members", nil, asJSON[[]api.Member](), 0},
		"GET /v1/members/{name}":    {"getMember", "One member, with the evidence for its status", nil, asJSON[api.MemberReport](), 0},
		"DELETE /v1/members/{name}": {"forgetMember", "Forget a failed or left member everywhere", nil, nil, empty},

		"GET /v1/services":        {"listServices", "List the services", nil, asJSON[[]api.Service](), 0},
		"GET /v1/services/{name}": {"listInstances", "List a service's instances", nil, asJSON[[]api.Instance](), 0},
		"GET /v1/prometheus":      {"listTargets", "List targets for Prometheus's HTTP service discovery", nil, asJSON[[]targetGroup](), 0},
		"GET /v1/events":          {"followFeed", "Stream the feed", nil, append(as[string]("text/event-stream"), as[api.Line](api.NDJSON)...), 0},
		"POST /v1/events/{topic}": {"publish", "Publish the body as an event", anything, asJSON[api.Receipt](), 0},

		"GET /v1/kv":          {"listValues", "List the shared values, by key", nil, asJSON[[]api.Value](), 0},
		"GET /v1/kv/{key}":    {"getValue", "A shared value, with its version as the ETag", nil, append(asJSON[[]api.Version](), anything...), 0},
		"PUT /v1/kv/{key}":    {"putValue", "Make the body a shared value", anything, asJSON[api.Written](), 0},
		"DELETE /v1/kv/{key}": {"deleteValue", "Delete a shared value", nil, nil, empty},

		"GET /v1/groups":                           {"listGroups", "List the consumer groups", nil, asJSON[[]api.Group](), 0},
		"GET /v1/groups/{group}":                   {"getGroup", "One group's settings, lag and consumers", nil, asJSON[api.Group](), 0},
		"PUT /v1/groups/{group}":                   {"setGroup", "Make a group, or change its settings", asJSON[api.GroupSettings](), asJSON[api.Group](), 0},
		"DELETE /v1/groups/{group}":                {"deleteGroup", "Delete a group and its progress", nil, nil, empty},
		"GET /v1/groups/{group}/events":            {"consume", "Stream a consumer's share of a group's events", nil, append(as[string]("text/event-stream"), as[api.Item](api.NDJSON)...), 0},
		"POST /v1/groups/{group}/ack":              {"ack", "Acknowledge items", asJSON[api.Receipts](), nil, empty},
		"POST /v1/groups/{group}/nack":             {"nack", "Put items back", asJSON[api.Receipts](), nil, empty},
		"DELETE /v1/groups/{group}/consumers/{id}": {"retireConsumer", "Send a consumer nothing more", nil, nil, empty},

		"GET /v1/self":          {"getSelf", "This agent's status", nil, asJSON[api.Self](), 0},
		"PATCH /v1/self/tags":   {"patchTags", "Set tags, and delete those that are null", asJSON[map[string]*string](), asJSON[map[string]string](), 0},
		"PUT /v1/self/drain":    {"drain", "Take this member's instances out of answers", asJSON[api.Drain](), asJSON[api.Drained](), 0},
		"DELETE /v1/self/drain": {"undrain", "Put them back", nil, nil, empty},
		"POST /v1/self/join":    {"join", "Join the cluster of a seed", asJSON[api.Join](), asJSON[api.Self](), 0},
		"POST /v1/self/leave":   {"leave", "Leave the cluster and exit", nil, nil, http.StatusAccepted},
		"POST /v1/self/reload":  {"reload", "Apply the config and key files", nil, asJSON[api.Reloaded](), 0},
		"POST /v1/self/doctor":  {"doctor", "Test the network, keys, disk, clocks and DNS", nil, asJSON[[]api.Finding](), 0},

		"GET /v1/keys":  {"listKeys", "Count the members that hold each key", nil, asJSON[api.Keys](), 0},
		"POST /v1/keys": {"changeKeys", "Change every member's keys", asJSON[api.KeyChange](), as[api.KeyProgress](api.NDJSON), 0},

		"GET /v1/self/services": {"listLocalInstances", "List this member's registrations", nil, asJSON[[]api.LocalInstance](), 0},
		"PUT /v1/self/services/{id}": {"register", "Register or replace an instance", asJSON[api.Registration](),
			append(asJSON[api.LocalInstance](), as[api.LocalInstance](api.NDJSON)...), 0},
		"DELETE /v1/self/services/{id}":         {"deregister", "Deregister an instance", nil, nil, empty},
		"POST /v1/self/services/{id}/heartbeat": {"heartbeat", "Renew a ttl check", asJSON[api.Heartbeat](), nil, empty},
	}
}

var (
	flagKind = reflect.TypeFor[bool]()
	intKind  = reflect.TypeFor[int]()
	listKind = reflect.TypeFor[[]string]()
)

var conditionHeaders = []parameter{
	{Name: "If-Match", In: "header", Description: "Only if this agent's copy has one of these versions, or with * any. It is not a lock.", Schema: &schema{Type: "string"}},
	{Name: "If-None-Match", In: "header", Description: "Only if this agent's copy has none of these versions, or with * does not exist.", Schema: &schema{Type: "string"}},
}

// queryParameters gives each name one meaning on every route. One with no kind is a string.
var queryParameters = map[string]struct {
	kind    reflect.Type
	meaning string
}{
	"status":    {listKind, "Only members with one of these: alive, suspect, failed, left."},
	"tag":       {listKind, "Only those with all of these tags. A member's is KEY=VALUE, or KEY for any value."},
	"all":       {flagKind, "Unhealthy instances too."},
	"service":   {listKind, "Of the services, only these."},
	"kind":      {listKind, "The kinds of item to send."},
	"since":     {nil, "The cursor to resume after, or oldest."},
	"topic":     {listKind, "Only published events with one of these topics, in which * matches any text."},
	"key":       {nil, "The publisher's own label for the event."},
	"acks":      {nil, "How many members must hold the event before the answer."},
	"after":     {nil, "The id of an event that this one must follow."},
	"batch":     {nil, "lines or json: each line of the body is an event."},
	"prefix":    {listKind, "Only shared values whose keys begin with one of these."},
	"conflicts": {flagKind, "Answer all the concurrent versions, the winner first."},
	"window":    {intKind, "How many items the consumer may hold unacknowledged."},
	"hold":      {flagKind, "Keep the answer open, and the instance for as long."},
	"member":    {listKind, "The members to test the paths to."},
	"seconds":   {intKind, "How long to profile for."},
	"debug":     {intKind, "1 or 2 for text."},
	"gc":        {intKind, "1 to collect garbage first."},
}
