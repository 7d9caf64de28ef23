package swim

// appendLatest appends to a list that keeps only its latest limit items.
func appendLatest[T any](list []T, item T, limit int) []T {
	return append(list[max(len(list)+1-limit, 0):], item)
}
