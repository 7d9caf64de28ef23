package reader

import "testing"

func TestTheManualsCommandsWork(t *testing.T) { TypeAll(t, false) }
