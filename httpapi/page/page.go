// Package page owns the live page: its files, and the policy under which a
// browser runs them.
//
// It knows nothing of the agent. The files in static/ are served as they are
// written, and read the public API as any other client does; main.js is the way in.
package page

import (
	"embed"
	"net/http"
	"path"
	"strconv"
)

// Index is the name of the document. It finds the other files under page/.
const Index = "index.html"

// policy admits the page's own files and the agent's API, and nothing else. With
// no Trusted Types policy allowed, a script cannot turn text into markup even by mistake.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var files embed.FS

// contentTypes is not left to package mime, whose answers depend on the host's tables.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Send answers with one of the page's files. If there is none of that name, it
// writes nothing and returns false.
func Send(w http.ResponseWriter, name string) bool {
	data, err := files.ReadFile("static/" + name)
	if err != nil {
		return false
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Length", strconv.Itoa(len(data)))
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache") // modules of two versions must not meet
	_, _ = w.Write(data)                    // a caller that has gone cannot be told
	return true
}
