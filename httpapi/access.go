package httpapi

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may call over TCP.
type Access struct {
	// Token is the bearer token. An empty one admits nobody.
	Token string
	// Allow lists the networks, besides loopback, that may read without the token.
	Allow []netip.Prefix
	// Hosts lists the names accepted in Host, besides localhost and IP addresses.
	Hosts []string
	// Origins lists the web origins, such as https://ops.example.net, that may call.
	Origins []string
}

// level is how far a caller is trusted. Each level may do all that lower ones may.
type level int

const (
	anyone level = iota
	reader       // TCP from loopback or an allowed network
	writer       // the Unix socket, or TCP with the token
	owner        // the Unix socket, as root or the agent's own user
)

// admit returns nil if the caller may use a route of this level, or else the refusal.
func (a *Access) admit(w http.ResponseWriter, r *http.Request, from caller, need level) error {
	if need == anyone {
		return nil
	}
	have := from.level
	if !from.unix {
		if err := a.admitPage(w, r); err != nil {
			return err
		}
		var err error
		if have, err = a.levelOverTCP(r, from.addr); err != nil {
			return err
		}
	}
	switch {
	case have >= need:
		return nil
	case need == owner:
		return problem(http.StatusForbidden, "only root or the agent's own user may do this, and only on the Unix socket")
	case need == reader:
		return problem(http.StatusUnauthorized, "%s is neither loopback nor in http_allow: %s", from.addr, sendToken)
	default:
		return problem(http.StatusUnauthorized, "without the token, TCP callers may only read members, services and status: use the Unix socket, or %s", sendToken)
	}
}

const sendToken = `send "Authorization: Bearer TOKEN" with the contents of the file "token" in the agent's data folder`

func (a *Access) levelOverTCP(r *http.Request, addr netip.Addr) (level, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if a.Token == "" || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(a.Token)) != 1 {
			return anyone, problem(http.StatusUnauthorized, "that is not this agent's token: %s", sendToken)
		}
		return writer, nil
	}
	if addr.IsLoopback() || slices.ContainsFunc(a.Allow, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return reader, nil
	}
	return anyone, nil
}

// admitPage keeps web pages from borrowing the trust that the browser's machine has.
func (a *Access) admitPage(w http.ResponseWriter, r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !a.knowsHost(host) {
		return problem(http.StatusForbidden, "the host name %q is refused, to stop DNS rebinding: call by IP address, or add the name to http_hosts", host)
	}
	origin := r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	switch {
	case origin == "" && isForeignEmbed(r):
		return problem(http.StatusForbidden, "a page of another origin may not embed this API: fetch it with CORS, and add the page's origin to http_origins")
	case origin == "" || strings.EqualFold(originHost, r.Host):
		return nil
	case !containsFold(a.Origins, origin):
		return problem(http.StatusForbidden, "requests from the origin %q are refused: add it to http_origins", origin)
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Vary", "Origin")
	return nil
}

// knowsHost accepts what another party's DNS server cannot point at this machine.
func (a *Access) knowsHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	host = strings.TrimSuffix(host, ".")
	return host == "" || strings.EqualFold(host, "localhost") || containsFold(a.Hosts, host)
}

// isForeignEmbed recognises another site's script or image tag, which sends no Origin.
func isForeignEmbed(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// preflight answers a browser that asks whether it may call. It never carries the token.
func (a *Access) preflight(w http.ResponseWriter, r *http.Request) error {
	if err := a.admitPage(w, r); err != nil {
		return err
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, PUT, POST, PATCH, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, Idempotency-Key, If-Match, If-None-Match")
	w.Header().Set("Access-Control-Max-Age", "600")
	return noContent(w)
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(entry, s) })
}
