// Package limits tests real agents at and past their limits: sizes, crowds of
// connections, replayed datagrams, full stores and backlogs, access, and other
// members' text. A second agent checks that the first goes on working.
// The tests need the e2e tag and root.
package limits
