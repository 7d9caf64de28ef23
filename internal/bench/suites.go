package main

import "github.com/swimd/swimd/internal/bench/race"

// suites run in this order.
var suites = []race.Suite{}
