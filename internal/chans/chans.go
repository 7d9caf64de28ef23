// Package chans holds the uses of a channel that never block.
package chans

// Offer sends a value if there is room, and else drops it.
func Offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// Signal leaves a token in a channel, unless it has one.
func Signal(to chan<- struct{}) { Offer(to, struct{}{}) }

// Closed reports whether a channel that is never sent on has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
