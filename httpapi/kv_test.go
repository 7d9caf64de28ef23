package httpapi

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
	"github.com/swimd/swimd/internal/gossip"
	"github.com/swimd/swimd/internal/kv/kvtest"
)

func withValues(t *testing.T) *rig {
	r := newRig(t, catalogtest.New())
	r.values.MarkReady()
	return r
}

// given makes a request with the token and further headers.
func (r *rig) given(line string, status int, headers ...string) answer {
	r.t.Helper()
	got := send(r.t, r.client, r.request(line, append(headers, withToken)...))
	if got.status != status {
		r.t.Errorf("%s with %q: status %d, want %d: %s", line, headers, got.status, status, got.body)
	}
	return got
}

func TestAValueComesBackByteForByteAndNeverAsAPage(t *testing.T) {
	r := withValues(t)
	for value, contentType := range map[string]string{
		"": "text/plain; charset=utf-8", "<html><script>alert(1)</script>": "text/plain; charset=utf-8",
		"\uFEFF a\r\n": "text/plain; charset=utf-8", strings.Repeat("\xff", api.MaxValue): "application/octet-stream",
	} {
		put := r.given("PUT /v1/kv/k "+value, 200, "Content-Type: text/html")
		got, tag := r.expect("GET /v1/kv/k", 200), `"`+decode[api.Written](t, put.body).Version+`"`
		if h := got.header; got.body != value || h.Get("Content-Type") != contentType || h.Get("X-Content-Type-Options") != "nosniff" ||
			h.Get("ETag") != tag || put.header.Get("ETag") != tag || h[api.ConflictsHeader] != nil {
			t.Errorf("%.20q came back as %.20q with %v", value, got.body, h)
		}
		if list := decode[[]api.Value](t, r.expect("GET /v1/kv", 200).body); string(list[0].ValueBytes()) != value || (list[0].Value == nil) == (list[0].ValueBase64 == nil) {
			t.Errorf("%.20q is listed as %.20q", value, list[0].ValueBytes())
		}
	}
	r.expect("DELETE /v1/kv/k", 204)
	r.expect("DELETE /v1/kv/k", 204)
	r.expect("GET /v1/kv/k", 404, `there is no key "k"`)
	r.expect("GET /v1/kv", 200, "[]")
}

func TestNoKeyIsTurnedIntoAnother(t *testing.T) {
	r := withValues(t)
	keys := []string{".", "..", "../self", "/", "/a", "A", "a", "a b+c,d", "a%2Fb", "a/", "a/../b", "a/./b", "a//b", "a/b", "b", "é?#" + strings.Repeat("x", 251)}
	for _, key := range keys {
		r.expect("PUT /v1/kv/"+(&url.URL{Path: key}).EscapedPath()+" "+key, 200)
	}
	list := decode[[]api.Value](t, r.expect("GET /v1/kv", 200).body)
	for i, key := range keys {
		if got := r.expect("GET /v1/kv/"+url.PathEscape(key), 200).body; got != key || list[i].Key != key {
			t.Errorf("%q reads as %q, and is listed as %q", key, got, list[i].Key)
		}
	}
	r.expect("GET //v1/kv/a//b", 200, "a//b")
	if got := decode[[]api.Value](t, r.expect("GET /v1/kv?prefix=a+b%2Bc,&prefix=A", 200).body); len(got) != 2 {
		t.Errorf("two prefixes gave %+v", got)
	}
}

func TestAPrefixListsAfterASlashTooButAMissingKeyDoesNot(t *testing.T) {
	r := withValues(t)
	r.values.Set("xa", "1")
	r.values.Set("y", "2")
	for _, query := range []string{"?prefix=x", "?prefix="} {
		if got, want := r.expect("GET /v1/kv/"+query, 200, `"xa"`).body, r.expect("GET /v1/kv"+query, 200).body; got != want {
			t.Errorf("%s gives %s with the slash, and %s without", query, got, want)
		}
	}
	r.expect("GET /v1/kv/", 400, "list the values with GET /v1/kv")
	r.expect("DELETE /v1/kv/?prefix=x", 405, "use GET")
	if got := send(t, r.client, r.request("GET /v1/kv/?prefix=x")); got.status != http.StatusUnauthorized {
		t.Errorf("without the token, the status is %d", got.status)
	}
}

func TestALongListIsWhole(t *testing.T) {
	r := withValues(t)
	for i := range 300 {
		r.values.Set(fmt.Sprintf("%03d", i), strings.Repeat("x", 1000))
	}
	if list := decode[[]api.Value](t, r.expect("GET /v1/kv", 200).body); len(list) != 300 || list[299].Key != "299" {
		t.Errorf("the list has %d values", len(list))
	}
}

func TestBadRequestsForValuesAreRefusedWithTheCause(t *testing.T) {
	r := withValues(t)
	r.expect("PUT /v1/kv/k "+strings.Repeat("x", api.MaxValue+1), 413, "value is 262145 bytes, and the limit is 262144")
	r.expect("PUT /v1/kv/", 400, "1 to 255 bytes, not 0")
	r.expect("PUT /v1/kv/"+strings.Repeat("k", 256), 400, "not 256")
	r.expect("PUT /v1/kv/a%0Ab", 400, "is not a key")
	r.expect("GET /v1/kv/%ff", 400, "is not a key")
	r.expect("POST /v1/kv/k", 405, "GET or PUT or DELETE")
	r.expect("DELETE /v1/kv?prefix=a", 405, "use GET")
	r.expect("GET /v1/kv/k?conflicts=maybe", 400, "true or false")
	r.expect("GET /v1/events?kind=member&prefix=a", 400, "add kind=kv")
	for err, status := range map[error]int{disseminate.ErrBusy: 429, disseminate.ErrDisk: 503} {
		r.values.Refuse = err
		r.expect("PUT /v1/kv/k v", status, "nothing was written")
	}
	r.values.Refuse = gossip.ErrUnsettled
	r.expect("PUT /v1/kv/k v", 504, "may or may not")
	r.expect("GET /v1/kv", 200, "[]")
}

func TestConditionsAreCheckedAgainstTheLocalCopy(t *testing.T) {
	r := withValues(t)
	r.given("PUT /v1/kv/k v", 412, "If-Match: *")
	r.given("DELETE /v1/kv/k", 412, "If-Match: *")
	old := r.given("PUT /v1/kv/k one", 200, "If-None-Match: *").header.Get("ETag")
	r.given("PUT /v1/kv/k v", 412, "If-None-Match: *")
	r.given("PUT /v1/kv/k v", 412, "If-Match: ")
	r.given("GET /v1/kv/k", 304, `If-None-Match: "other", W/`+old)
	current := r.given("PUT /v1/kv/k two", 200, "If-Match: "+strings.Trim(old, `"`)).header.Get("ETag")
	r.given("GET /v1/kv/k", 200, "If-None-Match: "+old)
	for _, line := range []string{"GET /v1/kv/k", "PUT /v1/kv/k v", "DELETE /v1/kv/k"} {
		if got := r.given(line, 412, "If-Match: "+old); !strings.Contains(got.body, strings.Trim(current, `"`)) {
			t.Errorf("the refusal lacks the present version: %s", got.body)
		}
	}
	r.given("DELETE /v1/kv/k", 204, "If-Match: "+current)
}

func TestALoserShowsInReadsListsAndTheFeedUntilAWriteSettlesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, peer := withValues(t), kvtest.New(t, "peer")
		peer.Set("k", "\xff")
		time.Sleep(time.Second)
		r.values.Set("k", "later")
		stream := r.open("GET /v1/events?prefix=k", withToken)
		if snapshot := stream.frame(api.Snapshot); len(snapshot.Values) != 1 || snapshot.Members != nil {
			t.Errorf("the snapshot is %+v", snapshot)
		}
		r.values.SyncFrom(peer)

		read, item := r.given("GET /v1/kv/k", 200, "Origin: https://ops.example.net"), stream.frame(api.ValueSet)
		if h := read.header; read.body != "later" || h.Get(api.ConflictsHeader) != "1" || !strings.Contains(h.Get("Access-Control-Expose-Headers"), "ETag") ||
			item.Conflicts != 1 || `"`+item.Version+`"` != h.Get("ETag") || *item.Value != "later" || item.Origin != "peer" {
			t.Errorf("the read is %+v, and the item %+v", read, item)
		}
		r.expect("GET /v1/kv", 200, `"conflicts":1`)
		versions := decode[[]api.Version](t, r.expect("GET /v1/kv/k?conflicts=true", 200).body)
		if len(versions) != 2 || *versions[0].Value != "later" || string(versions[1].ValueBase64) != "\xff" || versions[1].Origin != "peer" || len(versions[1].Clock) != 1 {
			t.Errorf("the versions are %+v", versions)
		}

		r.given("PUT /v1/kv/k settled", 200, "If-Match: "+item.Version)
		versions = decode[[]api.Version](t, r.expect("GET /v1/kv/k?conflicts=true", 200).body)
		if item := stream.frame(api.ValueSet); item.Conflicts != 0 || len(versions) != 1 || len(versions[0].Clock) != 2 {
			t.Errorf("the item is %+v, and the versions are %+v", item, versions)
		}
	})
}

func TestBeforeTheFirstSyncNoValueIsDenied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, peer := newRig(t, catalogtest.New()), kvtest.New(t, "peer")
		peer.Set("theirs", "v")
		stream := r.open("GET /v1/events?kind=member,kv", withToken)
		r.expect("PUT /v1/kv/ours v", 200)
		r.expect("GET /v1/kv/ours", 200)
		for _, line := range []string{"GET /v1/kv/theirs", "GET /v1/kv", "GET /v1/kv?prefix=ours", "DELETE /v1/kv/theirs"} {
			r.expect(line, 503)
		}
		r.given("PUT /v1/kv/theirs v", 503, "If-Match: *")

		time.AfterFunc(readWait/2, func() {
			r.values.SyncFrom(peer)
			r.values.MarkReady()
		})
		r.expect("GET /v1/kv/theirs", 200)
		r.expect("GET /v1/kv/nobodys", 404)
		if snapshot := stream.frame(api.Snapshot); len(snapshot.Values) != 2 || len(snapshot.Members) != 1 {
			t.Errorf("the snapshot is %+v", snapshot)
		}
	})
}

func TestAReaderWithoutTheTokenLearnsNothingOfValues(t *testing.T) {
	r := withValues(t)
	for _, query := range []string{"kind=kv", "prefix=a", "kind=member,KV", "kind=kv&prefix="} {
		if got := send(t, r.client, r.request("GET /v1/events?"+query)); got.status != http.StatusUnauthorized {
			t.Errorf("%s: status %d", query, got.status)
		}
	}
	before := r.open("GET /v1/events").frame(api.Snapshot)
	withBoth := r.open("GET /v1/events?kind=member,kv", withToken).frame(api.Snapshot).Cursor
	r.values.Set("secret", "v")
	if after := r.open("GET /v1/events").frame(api.Snapshot); after.Values != nil || after.Cursor != before.Cursor {
		t.Errorf("the snapshot was %+v, and is %+v", before, after)
	}
	r.cluster.Join("b", "10.0.0.2")
	r.open("GET /v1/events?since=" + withBoth).frame(api.MemberJoined)
}
