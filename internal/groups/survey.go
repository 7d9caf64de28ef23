package groups

import (
	"time"

	"github.com/swimd/swimd/disseminate"
)

// survey shows owes, in the background, the part of the log that came before the
// group's topics did. Without it, other topics' events would count as lag, and in the end as a gap.
func (g *group) survey() {
	done := make(chan struct{})
	g.surveying = done
	go func() {
		defer close(done)
		g.all.surveying.Lock()
		defer g.all.surveying.Unlock()
		_, end := g.all.log.Bounds()
		read := g.all.log.reader()
		for position, more := g.firstOwed(), true; more; {
			position, more = g.surveyFrom(position, end, read, done)
		}
	}()
}

// surveyFrom reports false once the survey is over, or of no more use.
func (g *group) surveyFrom(position, end uint64, read reader, survey chan struct{}) (next uint64, more bool) {
	entries, next, _, err := read(position)
	if err != nil {
		time.Sleep(retryWait)
	}
	g.all.mu.Lock()
	defer g.all.mu.Unlock()
	if g.surveying != survey || g.all.groups[g.name] != g || g.all.stopping {
		return next, false
	}
	for _, entry := range entries {
		if entry.Batch != nil {
			g.owes(entry.Batch)
		}
	}
	if g.unsaved = true; next >= end {
		g.surveying = nil
	}
	return next, next < end
}

// firstOwed returns a position before which the group is done with all that the log has. It reads the disk.
func (g *group) firstOwed() uint64 {
	g.all.checkFloor()
	return g.all.log.Seek(func(c *disseminate.Checkpoint) bool {
		g.all.mu.Lock()
		defer g.all.mu.Unlock()
		return g.doneBefore(c)
	})
}
