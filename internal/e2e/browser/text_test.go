//go:build e2e

package browser

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

// markup is text that would become a <u> element if anything parsed it.
func markup(word string) string { return `"'><u>` + word + `</u>&amp;` }

func TestMarkupStaysText(t *testing.T) {
	name := markup("name")
	p := play(t, api.Self{Name: name, Cluster: markup("cluster"), Problems: []string{markup("problem")}})
	p.Cluster.Join(name, "10.0.0.1")
	b := open(t, p.addr+"/#group="+url.QueryEscape("tag:"+markup("key")))
	p.Write(name, append(
		catalog.TagEntries(nil, map[string]string{markup("key"): markup("value"), "turned": "a\u202eb", "wide": strings.Repeat("w", 2000)}),
		catalog.DrainEntry(true, markup("reason")))...)
	p.Register(name, catalog.Spec{ID: "web", Name: "web", Port: 80, Meta: map[string]string{"note": markup("meta")}})
	p.Change(name, func(m *swim.Member) {
		m.State = swim.State{Status: swim.Failed, Lamport: p.Lamport, Verdict: &swim.Verdict{
			Accuser: markup("accuser"), Testimony: []swim.Testimony{{Witness: markup("witness")}},
		}}
	})
	shows := func(selector string, words ...string) {
		t.Helper()
		for _, word := range words {
			b.wait(selector, regexp.QuoteMeta(markup(word)))
		}
		b.waitTrue(`!document.querySelector('u') && document.documentElement.scrollWidth <= innerWidth`)
	}

	shows("#whose", "cluster", "name")
	shows("#verdict", "problem", "name")
	shows("#tiles", "name", "key", "value")
	shows("#table", "name", "key", "value")
	shows("#changes", "name", "reason", "accuser")
	b.click(".tile")
	shows("#detail", "name", "key", "value", "reason", "accuser", "witness")
	b.wait("#detail", `turned=a\\u202eb`).photograph("markup")
	b.click("#tabs a:last-child")
	shows("#table", "name", "meta")
	b.press("/", markup("search"))
	shows("#table .empty", "search")
	b.resize(360, 740)
	shows("#detail", "name")
}

func TestThePolicyWouldStopAScriptThatParsedMarkup(t *testing.T) {
	p := play(t, api.Self{Name: "alone"})
	b := newTab(t, "TrustedHTML").visit(p.addr)
	if got := eval[string](b, `(() => { try { document.body.innerHTML = '<u></u>'; return 'parsed' } catch (e) { return e.name } })()`); got != "TypeError" {
		t.Errorf("assigning innerHTML gives %q", got)
	}
}
