package tether

import "syscall"

// Attr returns the attributes of a child that the kernel kills when its parent dies.
func Attr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
