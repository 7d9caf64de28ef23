package catalog

import (
	"slices"

	"github.com/swimd/swimd/swim"
)

// merge shows one member for a name that bridges report, or did until now. Its
// own record, which may be nil, speaks for it, unless it has left the cluster
// and lives on in a pool.
func (c *Catalog) merge(name string, record *swim.Member, why causes) {
	if record != nil && record.State.Status == swim.Removed {
		record = nil
	}
	m, claims := c.members[name], c.claims[name]
	u := blankUpdate(name, record, why)
	if m != nil {
		u.view.Status, u.view.Since = m.view.Status, m.view.Since
		u.dropInstances(m) // those that stay are written again below, and compare equal
	}
	switch {
	case len(claims) > 0 && (record == nil || record.State.Status == swim.Left && claims[0].status.Live()):
		u.readClaim(claims[0])
	case record != nil:
		u.readRecord(allKeys(record.Data))
	case m != nil:
		u.view, u.removes = m.view, true
	default:
		return
	}
	u.readOtherPools(claims)
	c.apply(m, u)
}

// readOtherPools adds the instances from each pool, besides its source, in which the member is live.
func (u *update) readOtherPools(claims []*claim) {
	read := []string{u.view.Source}
	for _, c := range claims {
		if c.status.Live() && !slices.Contains(read, c.pool) {
			v, _ := decodeBridged(c.value) // putClaim has checked it
			u.addInstances(c, v)
		}
		read = append(read, c.pool)
	}
}

func (u *update) readClaim(c *claim) {
	v, _ := decodeBridged(c.value) // putClaim has checked it
	u.setStatus(c.status, 0)
	u.view.Addr, u.view.Tags, u.view.Source = v.Addr, v.Tags, c.pool
	u.addInstances(c, v)
}

// addInstances adds a claim's instances of the services that the member does not
// offer yet. So a host keeps its place in answers while it moves from a pool.
func (u *update) addInstances(c *claim, v bridgedValue) {
	offered := map[string]bool{}
	for _, in := range u.instances {
		if in != nil {
			offered[in.Name] = true
		}
	}
	for id, spec := range v.Instances {
		if offered[spec.Name] || u.instances[id] != nil {
			continue
		}
		if v.Addr.Addr() != u.view.Addr.Addr() {
			spec.Address = v.Addr.Addr().String()
		}
		u.instances[id] = &instanceValue{Spec: spec, claim: c}
	}
}
