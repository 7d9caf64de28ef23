//go:build e2e

package soak

import (
	"fmt"
	"os"
	"os/exec"
)

// finelyProfiled runs an agent whose heap profile shows kilobytes. Go's default shows half-megabytes.
var finelyProfiled = []string{"env", "GODEBUG=memprofilerate=2048"}

// profile saves a heap profile beside the member's folder.
func (s *soak) profile(m *member) error {
	profile, err := m.get(s.ctx, "/debug/pprof/heap?gc=1")
	if err != nil {
		return m.blame(err)
	}
	path := fmt.Sprintf("%s-heap-%02d.pb.gz", m.spec.Dir, len(m.profiles))
	m.profiles = append(m.profiles, path)
	return os.WriteFile(path, []byte(profile), 0o600)
}

// explainHeap logs what the profiled agent's heap holds, and where it grew between the quarters that are judged.
func (s *soak) explainHeap() {
	m := s.profiled()
	n := len(m.profiles) / 4
	second, last := m.spec.Dir+"-second-quarter.pb.gz", m.spec.Dir+"-last-quarter.pb.gz"
	s.pprof(append([]string{"-proto", "-output", second}, m.profiles[n:2*n]...)...)
	s.pprof(append([]string{"-proto", "-output", last}, m.profiles[len(m.profiles)-n:]...)...)
	// Each allocation is put down to the nearest caller that says what it is for.
	top := []string{"-top", "-lines", "-inuse_space", "-unit=kB", "-nodefraction=0", "-nodecount=20", fmt.Sprint("-divide_by=", n), `-show=^github.com/swimd/|^crypto/tls|^net/http`}
	s.t.Logf("the mean live heap of %s in the last quarter:\n%s", m.spec.Name, s.pprof(append(top, last)...))
	s.t.Logf("its growth since the second quarter:\n%s", s.pprof(append(top, "-base", second, last)...))
}

func (s *soak) pprof(args ...string) []byte {
	out, err := exec.Command("go", append([]string{"tool", "pprof"}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Errorf("go tool pprof: %v\n%s", err, out)
	}
	return out
}
