package tether

import (
	"os"

	"golang.org/x/sys/unix"
)

// unnamedFile needs no folder that can be written, and stays off the disk.
func unnamedFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("input", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "input"), nil
}
