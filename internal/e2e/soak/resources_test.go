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
	read  func(m *member, metrics string) (float64, error)
}

const outlier = 4

var resources = []resource{
	{"goroutines", 4, metric("go_goroutines", 1)},
	{"descriptors", 4, metric("process_open_fds", 1)},
	{"KiB of live heap", 512, metric("go_memstats_heap_alloc_bytes", 1<<10)},
	{"KiB of anonymous memory", 2048, func(m *member, _ string) (float64, error) {
		bytes, err := measure.AnonymousMemory(m.run.Process.Pid)
		return float64(bytes >> 10), err
	}},
	{"KiB of disk", 192, func(m *member, _ string) (float64, error) {
		bytes, err := m.diskBytes()
		return float64(bytes >> 10), err
	}},
}

// sample has one level for each of the resources.
type sample []float64

func metric(name string, unit float64) func(*member, string) (float64, error) {
	return func(_ *member, metrics string) (value float64, _ error) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, &value); err != nil {
			return 0, fmt.Errorf("read the metric %s: %w", name, err)
		}
		return value / unit, nil
	}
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

func (s *soak) sample(m *member) error {
	// This collects the garbage, so that the heap's size is what is live.
	if _, err := m.get(s.ctx, "/debug/pprof/heap?gc=1&debug=1"); err != nil {
		return m.blame(err)
	}
	metrics, err := m.get(s.ctx, "/metrics")
	levels := make(sample, len(resources))
	for i := 0; i < len(resources) && err == nil; i++ {
		levels[i], err = resources[i].read(m, metrics)
	}
	m.samples = append(m.samples, levels)
	return m.blame(err)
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
	for i, r := range resources {
		series := make([][]float64, steadyCount)
		for j, m := range s.steady() {
			for _, levels := range m.samples {
				series[j] = append(series[j], levels[i])
			}
		}
		summary, err := r.judge(series)
		if s.t.Log(summary); err != nil {
			s.t.Errorf("%v; by agent:\n%.0f", err, series)
		}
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
