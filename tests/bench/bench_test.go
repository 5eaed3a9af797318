package main

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) {
	if job, ok := os.LookupEnv(jobVariable); ok {
		work(job)
		return
	}
	testenv.Main(m, nil)
}

// TestEveryRunWorks judges no figure. Floods keep all, so that a busy machine loses nothing.
func TestEveryRunWorks(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	l := newLab(settings{rounds: 1, duration: 20 * time.Millisecond, profiles: t.TempDir()})
	for _, row := range table() {
		row.run.KeepAll = row.run.Pattern == flood || row.run.Pattern == inProcess
		for _, r := range append(row.peers, row.run) {
			t.Run(row.name+"/"+string(r.Stack), func(t *testing.T) {
				figure, err := l.figure(r, row.metric)
				require.NoError(t, err)
				if len(row.peers) > 0 {
					assert.Positive(t, figure)
				}
			})
		}
	}
	assert.FileExists(t, filepath.Join(l.profiles, "flood-64B-legacy-publisher-1.pprof"))
}

func TestSummarize(t *testing.T) {
	sent := tally{Count: 2, Start: 1e9, End: 2e9, Times: []int64{1e9, 2e9}, Allocations: 1}
	received := tally{Count: 2, End: 5e9, Times: []int64{1e9 + 3000, 2e9 + 3000}, Allocations: 4}
	got, err := summarize(sent, []tally{received}, time.Second)
	require.NoError(t, err)
	assert.Equal(t, figures{rate: 0.5, cpuShare: 25, cpuPerMessage: 5e5, median: 3, p99: 3, publishAllocs: 0.5, receiveAllocs: 2}, got)

	for _, lossy := range []tally{{Count: 1}, {Count: 2, Gaps: 1}} {
		_, err := summarize(sent, []tally{received, lossy}, 0)
		assert.ErrorContains(t, err, "LOST MESSAGES")
	}
}

func TestReportComparesWithTheBestPeer(t *testing.T) {
	ours, ipc, tcp, broken := run{Stack: legacyAPI}, run{Stack: zmqIPC}, run{Stack: zmqTCP}, run{Stack: fastDDS}
	l := newLab(settings{})
	l.outcomes = map[run]outcome{
		ours:   {figures: figures{rate: 6e6, median: 30}},
		ipc:    {figures: figures{rate: 1e6, median: 50}},
		tcp:    {figures: figures{rate: 2e6, median: 75}},
		broken: {err: errors.New("no luck")},
	}
	var out strings.Builder
	results := report(&out, l, []row{
		{"rate<", ours, rate, []run{ipc, tcp}, 3},
		{"latency", ours, median, []run{ipc, tcp}, 0.5},
		{"alone", ours, median, nil, 40},
		{"broken", ours, rate, []run{broken}, 0},
	})
	assert.Regexp(t, `rate< +6 M/s +zmq-tcp +2 M/s +3.00x +>= 3x +ok
latency +30 µs +zmq-ipc +50 µs +0.60x +<= 0.5x +MISSED
alone +30 µs +<= 40 µs +ok
broken +FAILED: .*no luck

Targets met: 2. Missed: 1. .*: 1.`, out.String())

	var chart struct {
		Text []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(drawChart(results), &chart))
	assert.Subset(t, chart.Text, []string{"rate<", "3.00x zmq-tcp", "latency", "1.67x zmq-ipc"})
}
