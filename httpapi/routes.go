package httpapi

import (
	"net/http"
	"slices"
	"strings"
)

// route is one operation of the API.
type route struct {
	method, path string
	need         level
	// handle either writes the answer or returns the error, never both.
	handle func(http.ResponseWriter, *http.Request, query) error
	params []string
}

func (s *Server) routes() []route {
	return []route{
		{"GET", "/healthz", anyone, s.healthz, nil},
		{"GET", "/readyz", reader, s.readyz, nil},
		{"GET", "/metrics", reader, s.metrics, nil},
		{"GET", "/openapi.json", reader, s.openAPI, nil},
		{"GET", "/debug/pprof/{profile...}", owner, s.profile, []string{"seconds", "debug", "gc"}},
		{"GET", "/{$}", reader, getPage, nil},
		{"GET", "/page/{file}", reader, getPage, nil},

		{"GET", "/v1/members", reader, s.listMembers, []string{"status", "tag"}},
		{"GET", "/v1/members/{name}", reader, s.getMember, nil},
		{"DELETE", "/v1/members/{name}", owner, s.forgetMember, nil},

		{"GET", "/v1/services", reader, s.listServices, nil},
		{"GET", "/v1/services/{name}", reader, s.getService, []string{"tag", "all"}},
		{"GET", "/v1/prometheus", reader, s.prometheusTargets, []string{"service", "tag", "all"}},
		{"GET", "/v1/events", reader, s.streamFeed, []string{"kind", "service", "topic", "prefix", "since"}},
		{"POST", "/v1/events/{topic}", writer, s.publish, []string{"key", "acks", "after", "batch"}},

		{"GET", valueListPath, writer, s.listValues, []string{"prefix"}},
		{"GET", valuePath, writer, s.getValue, []string{"conflicts"}},
		{"PUT", valuePath, writer, s.putValue, nil},
		{"DELETE", valuePath, writer, s.deleteValue, nil},

		{"GET", "/v1/groups", writer, s.listGroups, nil},
		{"GET", "/v1/groups/{group}", writer, s.getGroup, nil},
		{"PUT", "/v1/groups/{group}", writer, s.defineGroup, nil},
		{"DELETE", "/v1/groups/{group}", writer, s.deleteGroup, nil},
		{"GET", "/v1/groups/{group}/events", writer, s.consume, []string{"topic", "window"}},
		{"POST", "/v1/groups/{group}/ack", writer, s.ack, nil},
		{"POST", "/v1/groups/{group}/nack", writer, s.nack, nil},
		{"DELETE", "/v1/groups/{group}/consumers/{id}", writer, s.retireConsumer, nil},

		{"GET", "/v1/self", reader, s.getSelf, nil},
		{"PATCH", "/v1/self/tags", writer, s.patchTags, nil},
		{"PUT", "/v1/self/drain", writer, s.drain, nil},
		{"DELETE", "/v1/self/drain", writer, s.undrain, nil},
		{"POST", "/v1/self/join", owner, s.join, nil},
		{"POST", "/v1/self/leave", owner, s.leave, nil},
		{"POST", "/v1/self/reload", owner, s.reload, nil},
		{"POST", "/v1/self/doctor", writer, s.doctor, []string{"member"}},

		{"GET", "/v1/keys", owner, s.listKeys, nil},
		{"POST", "/v1/keys", owner, s.changeKeys, nil},

		// Even reading takes a writer: a check's URL and output can hold secrets.
		{"GET", "/v1/self/services", writer, s.listLocal, nil},
		{"PUT", "/v1/self/services/{id}", writer, s.register, []string{"hold"}},
		{"DELETE", "/v1/self/services/{id}", writer, s.deregister, nil},
		{"POST", "/v1/self/services/{id}/heartbeat", writer, s.heartbeat, nil},
	}
}

// handler leaves only paths to the mux, whose own 404 and 405 are not problem documents.
func (s *Server) handler() http.Handler {
	byPath := map[string][]route{"/": nil}
	for _, rt := range s.routes() {
		byPath[rt.path] = append(byPath[rt.path], rt)
	}
	serving := func(routes []route) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if err := s.serve(w, r, routes); err != nil {
				writeProblem(w, err)
			}
		}
	}
	mux, serveValue, serveList := http.NewServeMux(), serving(byPath[valuePath]), serving(byPath[valueListPath])
	for path, routes := range byPath {
		mux.Handle(path, serving(routes))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key, isValue := keyInPath(r); {
		case !isValue:
			mux.ServeHTTP(w, r)
		case key == "" && r.URL.Query().Has("prefix"): // with no prefix, it may be a script's read of an unset $KEY
			serveList(w, r)
		default:
			serveValue(w, r)
		}
	})
}

// serve answers a request with one of the routes that share its path.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, routes []route) error {
	from, access := callerOf(r), s.access.Load()
	meterOf(from.conn).setAnswering(true)
	if from.surplus {
		return problem(http.StatusTooManyRequests, "the agent has its limit of %d connections open: close some, or try again", s.conns.limit)
	}
	s.conns.setWaiting(from.conn, false)
	defer s.conns.setWaiting(from.conn, true)
	if isPreflight(r) {
		return access.preflight(w, r)
	}
	i := slices.IndexFunc(routes, func(rt route) bool { return rt.answers(r.Method) })
	if i < 0 {
		if err := access.admit(w, r, from, reader); err != nil {
			return err
		}
		return noRoute(w, r, routes)
	}
	rt := &routes[i]
	if err := access.admit(w, r, from, rt.need); err != nil {
		return err
	}
	q, err := parseQuery(r, rt.params)
	if err != nil {
		return err
	}
	return rt.handle(countedWriter{w, s.unread, from.conn}, r, q)
}

// publicPath spells a path without the mux's own notation.
var publicPath = strings.NewReplacer("{$}", "", "...}", "}").Replace

func (rt route) answers(method string) bool {
	return method == rt.method || method == http.MethodHead && rt.method == http.MethodGet
}

func noRoute(w http.ResponseWriter, r *http.Request, samePath []route) error {
	if len(samePath) == 0 {
		return problem(http.StatusNotFound, "there is no route %q: start from /v1/members, /v1/services, /v1/events or /v1/self", r.URL.Path)
	}
	methods := make([]string, len(samePath))
	for i, rt := range samePath {
		methods[i] = rt.method
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	return problem(http.StatusMethodNotAllowed, "%s does not take %s: use %s", publicPath(samePath[0].path), r.Method, strings.Join(methods, " or "))
}
