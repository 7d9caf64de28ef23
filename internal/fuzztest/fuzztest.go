// Package fuzztest holds what the fuzz targets share. The fuzzing engine
// itself reports panics and hangs; this adds a bound on memory.
package fuzztest

import (
	"runtime/metrics"
	"testing"
)

// BoundAllocation fails the test if it allocates more than this many bytes from now to its end.
func BoundAllocation(t *testing.T, limit int) {
	before := allocated()
	t.Cleanup(func() {
		if bytes := allocated() - before; bytes > limit {
			t.Errorf("the input cost %d bytes of memory, and the limit is %d", bytes, limit)
		}
	})
}

func allocated() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
