//go:build linux

package wide

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/catalog"
	"github.com/swimd/swimd/internal/testport"
	"github.com/swimd/swimd/internal/tether"
	"github.com/swimd/swimd/internal/wait"
	"github.com/swimd/swimd/swim"
)

// site is one real agent among a crowd.
type site struct {
	*population
	ctx         context.Context
	env         *race.Env
	binary, dir string
	crowd       *crowd
	agent       *agent
	changes     map[swim.ID]uint64 // how many each member has made
	// alone says that the agent does not know the crowd.
	alone bool
	// endedCPU is what the commands and agents that have exited used.
	endedCPU time.Duration
	closers  []func()
}

// agent is one run of `swimd agent`, with a client of its socket.
type agent struct {
	*client.Client
	name string
	cmd  *exec.Cmd
	log  bytes.Buffer
	self api.Self
}

// newSite returns a cluster of this size. The caller must close it, even after an error.
func newSite(ctx context.Context, env *race.Env, binary string, size int) (s *site, err error) {
	s = &site{ctx: ctx, env: env, binary: binary, changes: map[swim.ID]uint64{}}
	if s.dir, err = os.MkdirTemp(env.Dir, ""); err != nil {
		return s, err
	}
	s.closers = append(s.closers, func() { os.RemoveAll(s.dir) })
	key := []byte(rand.Text()[:24])
	if s.crowd, s.population, err = newCrowd(key, size-1); err != nil {
		return s, err
	}
	s.closers = append(s.closers, s.crowd.Close)
	if err := cmp.Or(s.write("keyring", []byte(base64.StdEncoding.EncodeToString(key))), s.write("swimd.toml", nil)); err != nil {
		return s, err
	}
	bind, err := s.reservePort() // it restarts there
	if err != nil {
		return s, err
	}
	if s.agent, err = s.start("subject", "--bind", bind, "--join", s.members[0].Addr.String()); err != nil {
		return s, err
	}
	return s, s.awaitMembers(s.agent)
}

func (s *site) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *site) reservePort() (string, error) {
	addr, claim, err := testport.Reserve()
	if err == nil {
		s.closers = append(s.closers, func() { claim.Close() })
	}
	return addr, err
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name string, content []byte) error {
	return os.WriteFile(s.path(name), content, 0o600)
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.binary, args...)
	cmd.Env, cmd.SysProcAttr = []string{}, tether.Attr()
	return cmd
}

// start runs an agent, and returns once it is ready.
func (s *site) start(name string, flags ...string) (*agent, error) {
	const anyPort = "127.0.0.1:0"
	a := &agent{name: name, Client: client.Unix(filepath.Join(s.path(name), "api.sock"))}
	a.cmd = s.command(append([]string{
		"agent", "--name", name, "--data-dir", s.path(name), "--key-file", s.path("keyring"), "--config", s.path("swimd.toml"),
		"--bind", anyPort, "--http", anyPort, "--dns", anyPort,
	}, flags...)...)
	a.cmd.Stderr = &a.log
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() { s.stop(a, syscall.SIGKILL) })
	err := s.await(func() (err error) {
		if a.self, err = a.Self(s.ctx); err == nil && !a.self.Ready {
			return fmt.Errorf("%s has not joined", name)
		}
		return err
	})
	if err != nil {
		s.stop(a, syscall.SIGKILL)
		return nil, fmt.Errorf("%w; its log:\n%s", err, &a.log)
	}
	return a, nil
}

func (s *site) stop(a *agent, signal syscall.Signal) {
	a.Close()
	if a.cmd.Process.Signal(signal) == nil {
		_ = a.cmd.Wait() // what follows shows whether it saved what it should
		s.count(a.cmd)
	}
}

// count adds the CPU time of a process that has ended.
func (s *site) count(cmd *exec.Cmd) {
	s.endedCPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// restart returns once the next run has rejoined, and lists every member.
func (s *site) restart() error {
	s.stop(s.agent, syscall.SIGTERM)
	syncs := s.crowd.syncs.Load()
	next, err := s.start(s.agent.name, "--bind", s.agent.self.Addr)
	if err != nil {
		return err
	}
	s.agent = next
	return cmp.Or(s.await(func() error {
		if s.crowd.syncs.Load() == syncs {
			return errors.New("the agent has not rejoined")
		}
		return nil
	}), s.awaitMembers(next))
}

func (s *site) awaitMembers(a *agent) error {
	return s.await(func() error {
		self, err := a.Self(s.ctx)
		if err == nil && self.Members[api.Alive] <= len(s.members) {
			return fmt.Errorf("%s has %v, and not %d members alive", a.name, self.Members, len(s.members)+1)
		}
		return err
	})
}

// await asks often, since the wait is part of some figures.
func (s *site) await(check func() error) error {
	ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
	defer cancel()
	for {
		if err := check(); err == nil || wait.For(ctx, 5*time.Millisecond) != nil {
			return err
		}
	}
}

// change has some member change a tag and its instance of everywhere, and returns once the agent shows that.
func (s *site) change() error { return errorOf(s.changeTag()) }

// changeTag is change, and returns the tag's new value.
func (s *site) changeTag() (string, error) {
	m, value := s.member(), fmt.Sprint(s.Uint32())
	writes := append(catalog.TagEntries(nil, map[string]string{"deploy": value}), catalog.InstanceEntry(s.spec(everywhere, everywhere), true))
	s.changes[m.ID]++
	if err := s.crowd.tell(s.ctx, s.agent, &swim.Update{ID: m.ID, Run: m.Run, Data: dataOf(m.Data.Version+s.changes[m.ID], writes)}); err != nil {
		return "", err
	}
	for range 100 {
		if shown, err := s.agent.Member(s.ctx, m.Name); err != nil || shown.Tags["deploy"] == value {
			return value, err
		}
	}
	return "", fmt.Errorf("the agent acknowledged a change to %s, and does not show it", m.Name)
}
