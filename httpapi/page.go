package httpapi

import (
	"cmp"
	"net/http"

	"github.com/swimd/swimd/httpapi/page"
)

// getPage answers / with the live page, and /page/{file} with its scripts and styles.
func getPage(w http.ResponseWriter, r *http.Request, _ query) error {
	if !page.Send(w, cmp.Or(r.PathValue("file"), page.Index)) {
		return noRoute(w, r, nil)
	}
	return nil
}
