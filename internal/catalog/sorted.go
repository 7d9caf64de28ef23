package catalog

import "slices"

// replace puts next in the place of old, in a sorted list. Either may be nil,
// and if neither is they compare equal. Moving some thousands of pointers costs
// a writer a microsecond, where sorting them would cost a reader a millisecond.
func replace[T any](list []*T, old, next *T, compare func(a, b *T) int) []*T {
	if old == nil {
		i, _ := slices.BinarySearchFunc(list, next, compare)
		return slices.Insert(list, i, next)
	}
	i, _ := slices.BinarySearchFunc(list, old, compare)
	if next == nil {
		return slices.Delete(list, i, i+1)
	}
	list[i] = next
	return list
}

// clone never returns nil, which JSON would show as null.
func clone[T any](list []*T) []*T { return append([]*T{}, list...) }
