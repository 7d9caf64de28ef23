package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/swim"
)

// claim is what one serving agent's bridge says of one member. It is immutable.
type claim struct {
	agent, key string
	pool       string
	status     api.Status
	nameInPool string
	value      []byte // shared with the agent's record, and so cheaper to keep than its decoding
}

// compareClaims puts the most trusted first. A bridge that is cut off from its
// pool sees everyone fail, so one that sees the member alive outranks it. It calls
// suspect those that it has not got round to, so any other word outranks that.
// The rest of the order only makes every agent choose alike.
func compareClaims(a, b *claim) int {
	rank := func(c *claim) int {
		return slices.Index([]api.Status{api.Alive, api.Left, api.Failed, api.Suspect}, c.status)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.pool, b.pool), cmp.Compare(a.key, b.key), cmp.Compare(a.agent, b.agent))
}

func serving(record *swim.Member) bool { return record != nil && record.State.Status.Serving() }

// readClaims takes in what a change to an agent's record, old until now, says
// of bridged members. It returns their names, and leaves it to merge to show the outcome.
func (c *Catalog) readClaims(old *swim.Member, change swim.Change) (names []string) {
	read := func(key string, data swim.Data) {
		if !strings.HasPrefix(key, bridgedPrefix) {
			return
		}
		if pool, name, ok := splitBridgedKey(key); ok {
			value, _ := data.Get(key)
			c.putClaim(name, &claim{agent: change.New.Name, key: key, pool: pool, value: value})
			names = append(names, name)
		}
	}
	switch was, is := serving(old), serving(change.New); {
	case was && is:
		for _, key := range change.Keys {
			read(key, change.New.Data)
		}
	case was:
		for _, e := range old.Data.Entries {
			read(e.Key, swim.Data{})
		}
	case is:
		for _, e := range change.New.Data.Entries {
			read(e.Key, change.New.Data)
		}
	}
	return names
}

// putClaim replaces an agent's claim. One whose value is missing or bad withdraws it.
func (c *Catalog) putClaim(name string, next *claim) {
	v, valid := decodeBridged(next.value)
	next.status, next.nameInPool = v.status(), v.NameInPool

	c.mu.Lock()
	defer c.mu.Unlock()
	claims := slices.DeleteFunc(c.claims[name], func(old *claim) bool { return old.agent == next.agent && old.key == next.key })
	if valid {
		claims = append(claims, next)
		slices.SortFunc(claims, compareClaims)
	}
	if c.claims[name] = claims; len(claims) == 0 {
		delete(c.claims, name)
	}
}

// causesOfClaims says what changed an agent's claims: its write, or its coming or going.
func causesOfClaims(old, record *swim.Member, now time.Time) causes {
	why := causesOf(record, now)
	if !serving(record) || !serving(old) && why.state.lamport > why.data.lamport {
		return causes{why.state, why.state}
	}
	return causes{why.data, why.data}
}

// describeClaims adds who reports a member, and under what name.
func (c *Catalog) describeClaims(detail *api.MemberDetail) {
	for _, claim := range c.claims[detail.Name] {
		detail.Via, detail.NameInPool = append(detail.Via, claim.agent), cmp.Or(detail.NameInPool, claim.nameInPool)
	}
	slices.Sort(detail.Via)
	detail.Via = slices.Compact(detail.Via)
}
