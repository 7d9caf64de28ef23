//go:build !linux

package tether

import "os"

func unnamedFile() (*os.File, error) {
	file, err := os.CreateTemp("", "swimd-input-")
	if err == nil {
		_ = os.Remove(file.Name()) // at worst it is left behind
	}
	return file, err
}
