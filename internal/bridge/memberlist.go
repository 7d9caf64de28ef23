package bridge

import (
	"encoding/base64"
	"encoding/json"
	"net/netip"
	"unicode/utf8"

	"github.com/hashicorp/memberlist"

	"github.com/swimd/swimd/swim"
)

// plainNode is a bare memberlist member. It has no metadata, and relays none of the application's messages.
type plainNode struct{ *memberlist.Memberlist }

func newPlainNode(conf *memberlist.Config, delegateVersion uint8, in *inbox) (node, error) {
	conf.DelegateProtocolMin, conf.DelegateProtocolVersion, conf.DelegateProtocolMax = delegateVersion, delegateVersion, delegateVersion
	conf.Events = plainEvents{in}
	list, err := memberlist.Create(conf)
	if err != nil {
		return nil, err
	}
	return plainNode{list}, nil
}

func (n plainNode) list() *memberlist.Memberlist { return n.Memberlist }
func (n plainNode) leave() error                 { return n.Leave(leaveTimeout) }
func (n plainNode) shutdown()                    { _ = n.Shutdown() } // it only logs what fails

func (n plainNode) join(addr netip.AddrPort) error {
	_, err := n.Join([]string{addr.String()})
	return err
}

// plainEvents is called under memberlist's lock, so it only copies and queues.
type plainEvents struct{ in *inbox }

func (e plainEvents) NotifyJoin(n *memberlist.Node)   { e.put(n, swim.Alive) }
func (e plainEvents) NotifyUpdate(n *memberlist.Node) { e.put(n, swim.Alive) }

// NotifyLeave is not told whether the node left or failed.
func (e plainEvents) NotifyLeave(n *memberlist.Node) { e.put(n, swim.Failed) }

func (e plainEvents) put(n *memberlist.Node, status swim.Status) {
	e.in.putPeer(peer{Name: n.Name, Addr: addrPort(n.Addr, n.Port), Tags: metaTags(n.Meta), Status: status})
}

// metaTags reads a node's metadata, whose format is the application's own. A
// JSON object gives a tag for each key, and anything else one tag.
func metaTags(meta []byte) map[string]string {
	var object map[string]json.RawMessage
	switch {
	case len(meta) == 0:
		return nil
	case !utf8.Valid(meta):
		return map[string]string{"meta_base64": base64.StdEncoding.EncodeToString(meta)}
	case json.Unmarshal(meta, &object) != nil:
		return map[string]string{"meta": string(meta)}
	}
	tags := make(map[string]string, len(object))
	for key, raw := range object {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		tags[key] = text
	}
	return tags
}
