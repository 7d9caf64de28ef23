//go:build linux

package shared

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/bench/measure"
	"github.com/swimd/swimd/internal/testbed"
)

// kvloadModule is the client of both sides. A module of its own keeps gRPC out of swimd's.
const kvloadModule = "internal/bench/shared/kvload"

// store is a cluster of swimd or of etcd, on a network that has a host to spare.
type store struct {
	*bench
	side    int
	dir     string
	network *testbed.Network
	servers []*testbed.Process
	sockets []string
}

func (b *bench) kvload() string { return filepath.Join(b.Dir, "kvload") }

// withStores runs a race between three servers of each side.
func (b *bench) withStores(ctx context.Context, run func(ours, theirs *store) error) error {
	if err := measure.Build(ctx, kvloadModule, ".", b.kvload()); err != nil {
		return err
	}
	var stores [2]*store
	for side := range stores {
		dir, err := b.newDir()
		if err != nil {
			return err
		}
		network, err := testbed.New(replicas + 1)
		if err != nil {
			return err
		}
		defer network.Close()
		stores[side] = &store{bench: b, side: side, dir: dir, network: network}
		for range replicas {
			if err := stores[side].grow(ctx); err != nil {
				return err
			}
		}
	}
	return run(stores[swimdSide], stores[etcdSide])
}

// grow starts a server on the next host.
func (s *store) grow(ctx context.Context) error {
	index := len(s.servers)
	if s.side == etcdSide {
		return s.startEtcd(index)
	}
	spec := testbed.AgentSpec{Command: []string{s.swimd}, Name: fmt.Sprint("m", index), Dir: filepath.Join(s.dir, fmt.Sprint("m", index))}
	if index > 0 {
		spec.Seed = s.network.Hosts[0]
	}
	a, err := s.network.Hosts[index].StartAgent(ctx, spec)
	if err == nil {
		s.servers, s.sockets = append(s.servers, a.Process), append(s.sockets, a.Socket())
	}
	return err
}

func (s *store) peerURL(index int) string {
	return fmt.Sprintf("http://%s:2380", s.network.Hosts[index].Addr)
}

// startEtcd leaves it at its defaults, but gives it a Unix socket, as swimd has.
func (s *store) startEtcd(index int) error {
	var members []string
	for i := range max(replicas, index+1) {
		members = append(members, fmt.Sprintf("m%d=%s", i, s.peerURL(i)))
	}
	name, state := fmt.Sprint("m", index), "new"
	if index >= replicas {
		state = "existing"
	}
	socket := name + ":0" // etcd wants it to look like a host and a port
	cmd := exec.Command("etcd", "--name", name, "--listen-client-urls", "unix://"+socket, "--advertise-client-urls", "unix://"+socket,
		"--listen-peer-urls", s.peerURL(index), "--initial-advertise-peer-urls", s.peerURL(index),
		"--initial-cluster", strings.Join(members, ","), "--initial-cluster-state", state)
	cmd.Dir, cmd.Env = s.dir, []string{}
	server, err := s.network.Hosts[index].Start(cmd)
	if err == nil {
		s.servers, s.sockets = append(s.servers, server), append(s.sockets, filepath.Join(s.dir, socket))
	}
	return err
}

// ask runs kvload, and returns how many requests it made, and how long they took.
func (s *store) ask(ctx context.Context, flags ...string) (count int64, took time.Duration, _ error) {
	if s.side == etcdSide {
		flags = append([]string{"-etcd"}, flags...)
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, s.kvload(), slices.Concat(flags, s.sockets)...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(output), &count, &took)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("kvload %s: %w\n%s", strings.Join(flags, " "), err, &complaint)
	}
	return count, took, nil
}
