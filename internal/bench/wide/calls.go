//go:build linux

package wide

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/keys"
)

// fields is a call or a reply as it is on the wire, by the number of each field.
type fields map[int]any

// answer replies to a call or a question, whichever member it is for.
func (c *crowd) answer(ctx context.Context, data []byte) []byte {
	var call struct {
		Method string          `cbor:"1,keyasint"`
		Body   cbor.RawMessage `cbor:"3,keyasint"`
	}
	reply, err := fields{}, cbor.Unmarshal(data, &call)
	switch {
	case err != nil:
	case call.Method == "hello":
		reply[1] = fields{1: c.members[0].Name, 2: time.Now().UnixNano()}
	case call.Method == "examine":
		reply[1], err = c.examineBack(ctx, call.Body)
	case call.Method == "keys", call.Method == "fingerprints":
		reply[1], err = c.changeKeys(call.Body)
	default:
		err = fmt.Errorf("the crowd does not answer %q", call.Method)
	}
	if err != nil {
		reply = fields{2: err.Error()}
	}
	data, _ = cbor.Marshal(reply) // text and numbers always encode
	return data
}

// examineBack sends doctor's echoes, but does not call back.
func (c *crowd) examineBack(ctx context.Context, body []byte) (fields, error) {
	var request struct {
		Addr netip.AddrPort `cbor:"2,keyasint"`
		Size int            `cbor:"3,keyasint"`
	}
	if err := cbor.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	echo := c.Echo(ctx, request.Addr, request.Size)
	return fields{1: true, 2: true, 3: fields{1: echo, 2: echo}}, nil
}

// sharedKeys are those of every member, so each step is taken by the first that is asked.
type sharedKeys struct {
	sync.Mutex
	list [][]byte
}

func (c *crowd) changeKeys(body []byte) ([]string, error) {
	var request struct {
		Action      api.KeyAction `cbor:"3,keyasint"`
		Key         []byte        `cbor:"4,keyasint"`
		Fingerprint string        `cbor:"5,keyasint"`
	}
	if err := cbor.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	c.keys.Lock()
	defer c.keys.Unlock()
	list := slices.Clone(c.keys.list)
	switch i := slices.Index(keys.Fingerprints(list), request.Fingerprint); {
	case request.Action == api.KeyInstall && i < 0:
		list = append(list, request.Key)
	case request.Action == api.KeyUse && i > 0:
		list[0], list[i] = list[i], list[0]
	case request.Action == api.KeyRemove && i > 0:
		list = slices.Delete(list, i, i+1)
	}
	if slices.EqualFunc(list, c.keys.list, bytes.Equal) {
		return keys.Fingerprints(list), nil
	}
	c.keys.list = list
	return keys.Fingerprints(list), c.SetKeys(list)
}
