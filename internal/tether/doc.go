// Package tether ties a child process to this one, so that it is not left
// running when this one is killed.
package tether
