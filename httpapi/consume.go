package httpapi

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/feed"
	"github.com/swimd/swimd/internal/groups"
)

// consume is never answered with 503, as the feed is not. Where the agent cannot
// take a consumer yet the stream opens and waits, and where it is stopping the stream ends.
func (s *Server) consume(w http.ResponseWriter, r *http.Request, q query) error {
	subscription, err := parseSubscription(r, q)
	if err != nil {
		return err
	}
	var consumer *groups.Consumer
	if r.Method != http.MethodHead && awaitSync(r, s.cfg.Groups.Ready(), readWait) {
		if consumer, err = s.cfg.Groups.Attach(r.Context(), subscription); err == nil {
			defer consumer.Close()
		} else if !errors.Is(err, groups.ErrStopping) {
			return groupProblem(err)
		}
	}
	format := framingFor(r)
	w.Header().Set(api.ConsumerHeader, subscription.ID)
	w.Header().Set("Access-Control-Expose-Headers", api.ConsumerHeader)
	out := openStream(w, format.contentType)
	defer out.end()
	switch {
	case !out.send([]byte(format.opening)) || r.Method == http.MethodHead:
	case consumer != nil:
		copyItems(r, out, format, consumer)
	case err == nil:
		s.consumeOnceReady(r, out, format, subscription)
	}
	return nil
}

// consumeOnceReady can only end the stream on an error. The caller then reconnects, and is told.
func (s *Server) consumeOnceReady(r *http.Request, out stream, format framing, subscription groups.Subscription) {
	for !awaitSync(r, s.cfg.Groups.Ready(), api.KeepAlive) {
		if r.Context().Err() != nil || !out.send([]byte(format.quiet(""))) {
			return
		}
	}
	if consumer, err := s.cfg.Groups.Attach(r.Context(), subscription); err == nil {
		defer consumer.Close()
		copyItems(r, out, format, consumer)
	}
}

func copyItems(r *http.Request, out stream, format framing, consumer *groups.Consumer) {
	defer spareWhileWorking(out, consumer)()
	quiet := time.NewTicker(api.KeepAlive)
	defer quiet.Stop()
	for reading := true; reading; {
		select {
		case <-consumer.Ready():
			items, more := consumer.Next()
			frames := make([]feed.Frame, len(items))
			for i := range items {
				line := encode(&items[i])
				frames[i].JSON = line[:len(line)-1]
			}
			reading = format.send(out, frames) && more
		case <-quiet.C:
			reading = out.send([]byte(format.quiet("")))
		case <-r.Context().Done():
			reading = false
		}
	}
}

// spareWhileWorking puts off the stream's write timeout for as long as the consumer answers. One that
// reads only as fast as it works leaves a write waiting for many items, and to cut it off would repeat them.
func spareWhileWorking(out stream, consumer *groups.Consumer) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(writeTimeout / 3); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				if consumer.Working() {
					out.renew()
				}
			}
		}
	}()
	return func() { stopped <- struct{}{} } // and so no renewal outlasts the handler
}

func parseSubscription(r *http.Request, q query) (groups.Subscription, error) {
	name, err := parseGroup(r)
	subscription := groups.Subscription{Group: name, ID: rand.Text(), Topics: q.list("topic"), Window: api.DefaultWindow}
	if err != nil {
		return subscription, err
	}
	if text := q.get("window"); text != "" {
		if subscription.Window, err = strconv.Atoi(text); err != nil || subscription.Window < 1 || subscription.Window > api.MaxWindow {
			return subscription, problem(http.StatusBadRequest, "window must be a number of items from 1 to %d, not %.40q", api.MaxWindow, text)
		}
	}
	return subscription, checkGroupTopics(subscription.Topics)
}

func (s *Server) retireConsumer(w http.ResponseWriter, r *http.Request, _ query) error {
	name, err := s.readyGroup(r)
	if err == nil {
		err = s.cfg.Groups.Release(name, r.PathValue("id"))
	}
	if err != nil {
		return groupProblem(err)
	}
	return noContent(w)
}
