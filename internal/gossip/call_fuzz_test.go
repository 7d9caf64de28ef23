package gossip

import (
	"context"
	"errors"
	"net/netip"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/internal/fuzztest"
)

// FuzzCalls takes each input as another agent's request, and as its reply to ours.
// A request gets an answer or a refusal that the caller can read, and is served only if it is for us.
func FuzzCalls(f *testing.F) {
	encode := func(v any) []byte {
		data, err := cbor.Marshal(v)
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	back := examination{Name: "db-1", Addr: netip.MustParseAddrPort("[fd00::1]:7950"), Size: 1200}
	f.Add(encode(callRequest{Method: string(helloMethod), Body: encode(struct{}{})}))
	f.Add(encode(callRequest{string(examineMethod), "web-1", encode(back)}))
	f.Add(encode(callRequest{string(examineMethod), "web-2", encode(back)}))
	f.Add(encode(callReply{Body: encode(examined{CallBack: "refused"})}))
	f.Add(encode(callReply{Refusal: "no"}))

	d := &Driver{config: Config{Name: "web-1"}}
	// The real examination would dial whatever address the input holds.
	examine := examineMethod.Serve(func(_ context.Context, e examination) (examined, error) {
		return examined{Sent: e.Sent, CallBack: e.Name}, nil
	})
	services := []Service{d.helloService(), examine}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, 4<<20+1000*len(data))
		_, _ = helloMethod.readReply(data)
		_, _ = examineMethod.readReply(data)

		_, err := Method[struct{}, cbor.RawMessage]("").readReply(d.answer(t.Context(), services, data))
		var request callRequest
		switch readable := cbor.Unmarshal(data, &request) == nil; {
		case errors.As(err, new(Refusal)):
		case err != nil:
			t.Fatalf("the caller cannot read the reply: %v", err)
		case !readable || request.To != "" && request.To != d.config.Name:
			t.Fatalf("served %+v", request)
		}
	})
}
