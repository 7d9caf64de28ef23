package agent_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/swimd/swimd/internal/agenttest"
)

func TestAKilledAgentTakesItsCommandCheckAlong(t *testing.T) {
	t.Parallel()
	// The check holds a pipe open for as long as it lives.
	fifo := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(fifo, 0o600))
	a := agenttest.New(t, "a").Configure(fmt.Sprintf("[[service]]\nname = 'web'\nport = 1\ncheck = {command = 'exec sleep 60 >%s', timeout = '1h'}", fifo)).Start()
	pipe, err := os.Open(fifo)
	check(t, err)
	defer pipe.Close()
	a.Kill()
	check(t, pipe.SetReadDeadline(time.Now().Add(agenttest.Patience)))
	_, err = io.ReadAll(pipe)
	check(t, err)
}
