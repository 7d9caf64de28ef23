package registry

import "time"

// expiryRetry is the wait after the disk has refused an expiry.
const expiryRetry = 10 * time.Second

// scheduleExpiry keeps a timer running just while an instance that expires is unhealthy. The caller holds r.mu.
func (r *Registry) scheduleExpiry(in *instance) {
	if in.status().Healthy || in.check.ExpireAfter == 0 {
		in.cancelExpiry()
		return
	}
	if in.expiry == nil {
		var timer *time.Timer
		timer = time.AfterFunc(time.Duration(in.check.ExpireAfter), func() {
			r.expire(in, func() bool { return in.expiry == timer })
		})
		in.expiry = timer
	}
}

func (in *instance) cancelExpiry() {
	if in.expiry != nil {
		in.expiry.Stop()
		in.expiry = nil
	}
}

// expire deregisters an instance if it is still due, which it asks under r.mu.
func (r *Registry) expire(in *instance, due func() bool) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	proceed := due()
	if proceed {
		in.expiry.Reset(expiryRetry) // a successful removal cancels it
	}
	r.mu.Unlock()
	if !proceed {
		return
	}
	if err := r.deregister(in); err != nil {
		r.log.Warn("cannot expire an instance", "id", in.spec.ID, "err", err)
		return
	}
	r.log.Info("instance expired", "id", in.spec.ID, "unhealthy_for", in.check.ExpireAfter)
}
