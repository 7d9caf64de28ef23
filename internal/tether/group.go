package tether

import "syscall"

// GroupAttr is Attr for a child that leads a process group of its own. A
// terminal's Ctrl-C does not reach it, and one signal reaches all that it starts.
func GroupAttr() *syscall.SysProcAttr {
	attr := Attr()
	attr.Setpgid = true
	return attr
}
