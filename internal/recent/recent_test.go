package recent

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestACrowdBuildsOnceUntilTheValueIsUnusableOrOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cache[int]
		builds := 0
		expect := func(atLeast, want int) {
			if got := c.Get("key", func(v int) bool { return v >= atLeast }, func() int { builds++; return builds }); got != want {
				t.Errorf("got build %d, want %d", got, want)
			}
		}
		var crowd sync.WaitGroup
		for range 100 {
			crowd.Go(func() { expect(0, 1) })
		}
		crowd.Wait()
		expect(2, 2)
		time.Sleep(2 * shareFor)
		expect(0, 3)
	})
}

func TestKeysAreKeptApartAndFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cache[int]
		for i := range 100 {
			if got := c.Get(strconv.Itoa(i), func(int) bool { return true }, func() int { return i }); got != i || len(c.entries) > mostKeys {
				t.Fatalf("key %d gave %d, with %d keys kept", i, got, len(c.entries))
			}
		}
	})
}

func TestOnlyAFewValuesAreBuiltAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cache[int]
		var begun atomic.Int32
		finish := make(chan int)
		for i := range 100 {
			go c.Get(strconv.Itoa(i), func(int) bool { return true }, func() int { begun.Add(1); return <-finish })
		}
		if synctest.Wait(); begun.Load() != mostBuilds {
			t.Errorf("%d builds are under way, want %d", begun.Load(), mostBuilds)
		}
		close(finish)
		if synctest.Wait(); begun.Load() != 100 {
			t.Errorf("%d of 100 values were built", begun.Load())
		}
	})
}
