package cli

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestTwoSignalsAtOnceAreOneRequestToStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals, ended := make(chan os.Signal, 2), make(chan error, 1)
		signals <- syscall.SIGTERM
		signals <- syscall.SIGTERM
		time.AfterFunc(time.Minute, func() { ended <- nil })
		if err := awaitEnd(ended, signals); err != nil {
			t.Error(err)
		}
	})
}
