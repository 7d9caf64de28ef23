package tether

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestAChildDoesNotOutliveItsParent(t *testing.T) {
	if os.Getenv("TETHER_PARENT") != "" {
		child := exec.Command("sleep", "60")
		child.Stdout, child.SysProcAttr = os.Stdout, Attr()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		return
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	// Run waits for everyone who holds the parent's output, the child included.
	parent.Env, parent.Stdout, parent.WaitDelay = append(os.Environ(), "TETHER_PARENT=1"), io.Discard, 30*time.Second
	if err := parent.Run(); err != nil {
		t.Fatal(err)
	}
}
