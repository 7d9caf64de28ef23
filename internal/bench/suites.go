//go:build linux

package main

import (
	"github.com/swimd/swimd/internal/bench/discovery"
	"github.com/swimd/swimd/internal/bench/events"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/bench/realtime"
	"github.com/swimd/swimd/internal/bench/shared"
	"github.com/swimd/swimd/internal/bench/virtual"
	"github.com/swimd/swimd/internal/bench/wide"
)

// suites run in this order.
var suites = []race.Suite{
	realtime.Suite(),
	virtual.Suite(),
	events.Suite(),
	shared.Suite(),
	discovery.Suite(),
	discovery.WithdrawSuite(),
	wide.Suite(),
}
