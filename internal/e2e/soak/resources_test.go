//go:build e2e

package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/swimd/swimd/internal/bench/measure"
)

const samplesPerRun = 32

// resource is something that an agent could leak.
//
// It is flat if the median of the run's last quarter exceeds that of its second
// quarter by no more than slack in the typical agent, and by no more than
// outlier times that in any. The first quarter is left for buffers to fill.
type resource struct {
	name  string
	slack float64
	level func(sample) float64
}

const outlier = 4

// An agent may hold a stream each way with each peer. A rotation closes them all
// and the load reopens them, a swing that would hide a leak: so they are taken
// out, and any stream beyond those counts as a leak of its own.
var resources = []resource{
	{"goroutines besides streams", 4, func(s sample) float64 { return s.goroutines - s.streams }},
	{"descriptors besides streams", 4, func(s sample) float64 { return s.descriptors - s.streams }},
	{"streams beyond two a peer", 4, func(s sample) float64 { return s.surplusStreams }},
	{"KiB of live heap besides streams", 512, func(s sample) float64 { return (s.heap - s.streams*streamHeap) / 1024 }},
	// Go is slow to return memory, so here the slack has to cover the streams.
	{"KiB of anonymous memory", 2048, func(s sample) float64 { return float64(s.anonymous) / 1024 }},
	{"KiB of disk", 192, func(s sample) float64 { return float64(s.disk) / 1024 }},
}

// clues are not judged. They say where anonymous memory has gone when the live heap does not.
var clues = []resource{
	{name: "streams", level: func(s sample) float64 { return s.streams }},
	{name: "KiB of heap spans in use", level: func(s sample) float64 { return s.spans / 1024 }},
	{name: "KiB of free heap not yet returned", level: func(s sample) float64 { return (s.idle - s.released) / 1024 }},
	{name: "KiB of stacks", level: func(s sample) float64 { return s.stacks / 1024 }},
}

// streamHeap is about what one TLS connection holds under this load.
const streamHeap = 10 << 10

// sample is what one agent uses at one time. Sizes are in bytes.
type sample struct {
	goroutines, descriptors, heap float64
	streams, surplusStreams       float64
	spans, idle, released, stacks float64
	anonymous, disk               int64
}

func (s *soak) sample(m *member) error {
	var now sample
	var errs [5]error
	// This collects the garbage, and reads the sizes at once. Read from /metrics, they would include
	// the garbage of printing the profile, which grows with every stack that has ever been sampled.
	errs[4] = m.scrape(s.ctx, "/debug/pprof/heap?gc=1&debug=1", map[string]*float64{
		"# HeapAlloc =": &now.heap, "# HeapInuse =": &now.spans, "# HeapIdle =": &now.idle, "# HeapReleased =": &now.released, "# Stack =": &now.stacks,
	})
	errs[0] = m.scrape(s.ctx, "/metrics", map[string]*float64{"go_goroutines": &now.goroutines, "process_open_fds": &now.descriptors})
	now.streams, now.surplusStreams, errs[1] = m.streams()
	now.anonymous, errs[2] = measure.AnonymousMemory(m.run.Process.Pid)
	now.disk, errs[3] = m.diskBytes()
	m.samples = append(m.samples, now)
	return m.blame(errors.Join(errs[:]...))
}

// scrape reads the number after each label that begins a line.
func (m *member) scrape(ctx context.Context, path string, into map[string]*float64) error {
	text, err := m.get(ctx, path)
	if err != nil {
		return err
	}
	for name, value := range into {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, value); err != nil {
			return fmt.Errorf("read %q from %s: %w", name, path, err)
		}
	}
	return nil
}

// streams counts the host's TCP connections with other hosts, and the open ones beyond two with any one.
func (m *member) streams() (all, surplus float64, _ error) {
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", m.run.Process.Pid))
	const loopback, established, dialling = "0100007F", "01", "02"
	byPeer := map[string]int{}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		switch peer, _, _ := strings.Cut(fields[2], ":"); {
		case peer == loopback:
		case fields[3] == dialling:
			all++
		case fields[3] == established:
			all++
			if byPeer[peer]++; byPeer[peer] > 2 {
				surplus++
			}
		}
	}
	return all, surplus, err
}

// diskBytes leaves out the agent's output, which the testbed keeps in the same folder.
func (m *member) diskBytes() (total int64, _ error) {
	err := filepath.Walk(m.spec.Dir, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // retention has just dropped it
		}
		if err == nil && info.Mode().IsRegular() && info.Name() != "log" {
			total += info.Size()
		}
		return err
	})
	return total, err
}

func (m *member) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return "", err
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", m.run.Socket()) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

func (s *soak) checkFlat() {
	for _, r := range resources {
		series := s.series(r)
		summary, err := r.judge(series)
		if s.t.Log(summary); err != nil {
			s.t.Errorf("%v; by agent:\n%.0f", err, series)
		}
	}
	for _, r := range clues {
		summary, _ := r.judge(s.series(r))
		s.t.Log(summary, "(not judged)")
	}
	// Each restart begins a segment, so the disks of the others count too.
	for _, m := range s.members {
		bytes, err := m.diskBytes()
		if err == nil && bytes > retentionBytes*5/4 {
			err = fmt.Errorf("its folder holds %d bytes, with a retention of %d", bytes, retentionBytes)
		}
		s.must(m.blame(err))
	}
}

// series returns each steady agent's levels.
func (s *soak) series(r resource) [][]float64 {
	series := make([][]float64, steadyCount)
	for i, m := range s.steady() {
		for _, taken := range m.samples {
			series[i] = append(series[i], r.level(taken))
		}
	}
	return series
}

// judge takes each agent's levels, in the order of time.
func (r resource) judge(series [][]float64) (summary string, _ error) {
	var quarters [4][]float64
	var growths []float64
	for agent, levels := range series {
		if len(levels) < len(quarters) {
			return "", fmt.Errorf("m%d has only %d samples", agent, len(levels))
		}
		for q := range quarters {
			quarters[q] = append(quarters[q], measure.Median(levels[len(levels)*q/4:len(levels)*(q+1)/4]))
		}
		growths = append(growths, quarters[3][agent]-quarters[1][agent])
	}
	typical, worst := measure.Median(growths), slices.Max(growths)
	for _, levels := range quarters {
		summary += fmt.Sprintf("%6.0f ", measure.Median(levels))
	}
	summary += fmt.Sprintf("%s by quarter; growth %+.0f, at worst %+.0f", r.name, typical, worst)
	if typical > r.slack || worst > outlier*r.slack {
		return summary, fmt.Errorf("not flat: %s may grow by %.0f, at worst %.0f", r.name, r.slack, outlier*r.slack)
	}
	return summary, nil
}

func TestFlatAllowsWarmingAndSpikesButNoLeak(t *testing.T) {
	level, warming, spike := []float64{9, 9, 9, 9}, []float64{0, 50, 50, 50}, append(slices.Repeat([]float64{9}, 11), 99)
	slow, fast := []float64{0, 3, 6, 9}, []float64{0, 9, 18, 27}
	for _, c := range []struct {
		name, want string
		series     [][]float64
	}{
		{"sound", "", [][]float64{level, warming, spike}},
		{"slow leak in most", "not flat", [][]float64{level, slow, slow}},
		{"fast leak in one", "not flat", [][]float64{level, level, fast}},
		{"no samples", "only 0 samples", [][]float64{level, nil}},
	} {
		_, err := resource{slack: 4}.judge(c.series)
		wantVerdict(t, c.name, err, c.want)
	}
}
