// Package soak runs 32 real agents under load while their network and their
// processes are broken, and checks that nothing acknowledged is lost, that no
// order is broken, that all views and shared values end equal, that consumer
// groups skip nothing, and that nothing leaks.
//
// It holds only tests, which need root, ip and nft:
//
//	go test -tags e2e -v -timeout 30m ./internal/e2e/soak -soak.duration 20m
//
// The seed fixes the faults and what is written, but not how they interleave.
package soak
