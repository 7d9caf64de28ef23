package catalog

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/swimd/swimd/httpapi/api"
)

// instance is what a member gossiped, and how readers see it.
type instance struct {
	value instanceValue
	view  *api.Instance
}

// putInstance makes value, or nothing if it is nil, m's instance of that id.
func (c *Catalog) putInstance(m *member, id string, value *instanceValue, why cause) {
	var old, view *api.Instance
	if in := m.instances[id]; in != nil {
		old = in.view
	}
	if value == nil {
		delete(m.instances, id)
	} else {
		view = newView(m.view, value)
		if old != nil && sameInstance(old, view) {
			m.instances[id].value = *value
			return
		}
		m.instances[id] = &instance{*value, view}
	}
	if old != nil && view != nil && old.Service != view.Service {
		c.putInService(old, nil)
		c.putInService(nil, view)
	} else if old != nil || view != nil {
		c.putInService(old, view)
	}
	c.reportInstance(m, old, view, why)
}

// reportInstance tells how the set of healthy instances changed. Either view may be nil.
func (c *Catalog) reportInstance(m *member, old, view *api.Instance, why cause) {
	wasUp := old != nil && old.Healthy
	if wasUp && (view == nil || view.Service != old.Service) {
		gone := *old
		gone.Healthy, gone.Reason, wasUp = false, api.ReasonDeregistered, false
		c.report(m, api.Item{Type: api.ServiceDown, Instance: &gone}, why)
	}
	isUp := view != nil && view.Healthy
	switch {
	case wasUp && isUp:
		c.report(m, api.Item{Type: api.ServiceUpdated, Instance: view}, why)
	case wasUp:
		c.report(m, api.Item{Type: api.ServiceDown, Instance: view}, why)
	case isUp:
		c.report(m, api.Item{Type: api.ServiceUp, Instance: view}, why)
	}
}

func newView(m *api.Member, v *instanceValue) *api.Instance {
	view := &api.Instance{
		ID: v.ID, Service: v.Name, Member: m.Name,
		Address: m.Addr.Addr(), Port: uint16(v.Port), Protocol: v.Protocol,
		Tags: v.Tags, Meta: v.Meta, Weight: uint8(v.Weight), Priority: uint16(v.Priority),
		Reason: memberReason(m),
	}
	if v.Address != "" {
		view.Address, view.OwnAddress = netip.MustParseAddr(v.Address), true // Normalize has parsed it
	}
	if v.claim != nil {
		view.Source = v.claim.pool
	}
	if view.Tags == nil {
		view.Tags = []string{}
	}
	if view.Meta == nil {
		view.Meta = noPairs
	}
	if view.Reason == "" && v.Failing {
		view.Reason = api.ReasonCheck
	}
	view.Healthy = view.Reason == ""
	return view
}

// memberReason says why none of a member's instances is healthy, if that is so.
func memberReason(m *api.Member) api.Reason {
	switch {
	case m.Status == api.Failed:
		return api.ReasonFailed
	case m.Status == api.Left:
		return api.ReasonLeft
	case m.Draining:
		return api.ReasonDraining
	}
	return ""
}

func sameInstance(a, b *api.Instance) bool {
	return a.Service == b.Service && a.Reason == b.Reason && a.Source == b.Source &&
		a.Address == b.Address && a.OwnAddress == b.OwnAddress && a.Port == b.Port && a.Protocol == b.Protocol &&
		a.Weight == b.Weight && a.Priority == b.Priority && slices.Equal(a.Tags, b.Tags) && maps.Equal(a.Meta, b.Meta)
}
