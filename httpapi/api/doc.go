// Package api holds the bodies of the HTTP API's requests and answers.
// It imports nothing else of swimd, so any program can use it.
package api
