package gossip

import (
	"github.com/swimd/swimd/disseminate"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/swim"
)

func (e effects) WriteLog(w *disseminate.Write) {
	go func() {
		size, err := e.config.EventLog.Write(w)
		e.postEvents(func(events *disseminate.Events) { events.Written(size, err) })
	}()
}

func (e effects) ReadLog(q *disseminate.Query) {
	go func() {
		page, err := q.Run(e.config.EventLog.Segments())
		e.postEvents(func(events *disseminate.Events) { events.Fetched(page, err) })
	}()
}

// reportLogFault logs the start and the end of a run of failed writes. It tells the
// cluster too, by the one way that needs no disk, so that groups go on without this member.
func (d *Driver) reportLogFault() {
	err := d.node.EventCounts().LogFault
	failing := err != nil
	if failing == d.logFailing {
		return
	}
	if d.logFailing = failing; failing {
		go d.config.Log.Error("cannot write the event log, so publishing is refused for now", "err", err)
	} else {
		go d.config.Log.Info("the event log takes writes again")
	}
	d.node.Do(d.now(), func(detector *swim.Detector) { detector.Write([]swim.Entry{catalog.UnwritableEntry(failing)}) })
}
