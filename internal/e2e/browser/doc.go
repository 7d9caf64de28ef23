// Package browser tests the live page in headless Chromium, which must be on PATH.
//
// It holds only tests, behind the e2e tag. They use the page as a person would,
// by what it shows, the pointer and the keyboard, and never call its scripts.
package browser
