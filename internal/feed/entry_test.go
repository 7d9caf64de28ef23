package feed

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only sets aside what pools hold
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// heapHeldByRing empties the ring.
func heapHeldByRing(f *Feed) int {
	full := liveHeap()
	f.catalogRing.entries = nil
	return full - liveHeap()
}

func TestAFullRingTakesNoMoreMemoryThanItsBound(t *testing.T) {
	// In a process of its own, since a timer may free what another test left in the midst of a measurement.
	if os.Getenv("ALONE") != t.Name() {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "ALONE="+t.Name())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		return
	}
	manyTags := map[string]string{}
	for i := range 60 {
		manyTags[fmt.Sprint("k", i)] = "v"
	}
	retag := func(format string) func(*catalogtest.Cluster, int) {
		return func(c *catalogtest.Cluster, i int) {
			c.Write("a", catalog.TagEntries(nil, map[string]string{"k": fmt.Sprintf(format, i)})...)
		}
	}
	for name, tc := range map[string]struct {
		items  int
		change func(*catalogtest.Cluster, int)
	}{
		"plain instances": {keptItems, func(c *catalogtest.Cluster, _ int) { churn(c, 1) }},
		"a short tag":     {keptItems, retag("%d")},
		"a long tag":      {400, retag("%16000d")},
		"escaped text":    {400, retag(strings.Repeat("<", 8000) + "%d")},
		"many pairs": {1500, func(c *catalogtest.Cluster, i int) {
			c.Register("a", catalog.Spec{ID: "web", Port: 1 + i, Meta: manyTags})
		}},
	} {
		for _, read := range []bool{false, true} {
			c, f := newFeed()
			s := f.Subscribe(everything, f.catalogRing.cursor(f.catalogRing.end()))
			for i := range tc.items {
				if tc.change(c, i); read {
					drain(s)
				}
			}
			if held := heapHeldByRing(f); held > keptBytes || held < keptBytes/4 {
				t.Errorf("%s, read %t: the ring held %d bytes, counted %d, and may hold %d", name, read, held, f.catalogRing.bytes, keptBytes)
			}
			runtime.KeepAlive(c)
		}
	}
}
