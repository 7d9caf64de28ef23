//go:build !linux

package tether

import "syscall"

// Attr returns plain attributes: only Linux can kill a child when its parent dies.
func Attr() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
