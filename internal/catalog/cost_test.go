package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/catalog/catalogtest"
)

// BenchmarkChange moves one instance of a service that every member offers.
func BenchmarkChange(b *testing.B) {
	for _, size := range []int{10, 5000} {
		b.Run(fmt.Sprint(size, "-members"), func(b *testing.B) {
			c, names := catalogtest.New(), make([]string, size)
			for i := range names {
				names[i] = fmt.Sprint("member-", i)
				c.Join(names[i], "10.0.0.1")
				c.Register(names[i], catalog.Spec{ID: "web", Port: 80})
			}
			for b.Loop() {
				c.Register(names[rand.IntN(size)], catalog.Spec{ID: "web", Port: 1 + rand.IntN(65535)})
			}
		})
	}
}
