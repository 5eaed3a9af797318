package main

import (
	"fmt"
	"math"
	"slices"
)

// A metric is something that a run measures.
type metric struct {
	name, unit   string
	moreIsBetter bool
}

var (
	rate           = metric{name: "rate", unit: "/s", moreIsBetter: true}
	median         = metric{name: "median latency", unit: " µs"}
	p99            = metric{name: "99th percentile latency", unit: " µs"}
	longestGap     = metric{name: "longest gap between messages", unit: " ms"}
	joinTime       = metric{name: "time until all have connected", unit: " s"}
	cpuShare       = metric{name: "share of a core", unit: "%"}
	cpuPerMessage  = metric{name: "CPU time for a message", unit: " µs"}
	wakeups        = metric{name: "wake-ups of threads", unit: "/msg"}
	publishAllocs  = metric{name: "allocations to publish", unit: "/msg"}
	receiveAllocs  = metric{name: "allocations to receive", unit: "/msg"}
	extraThreads   = metric{name: "threads beyond those of one endpoint"}
	endpointMemory = metric{name: "memory of an endpoint", unit: " kB"}
	residentMemory = metric{name: "resident memory", unit: " MB"}
	retainedShare  = metric{name: "share of a backlog's memory kept afterwards", unit: "%"}
	timeGrowth     = metric{name: "growth of connecting time", unit: "x"}
	memoryGrowth   = metric{name: "growth of memory", unit: "x"}
)

type figures map[metric]float64

func (m metric) atLeastAsGood(a, b float64) bool {
	if m.moreIsBetter {
		return a >= b
	}
	return a <= b
}

func (m metric) format(v float64) string {
	switch {
	case m == rate && v >= 1e6:
		return digits(v/1e6) + " M/s"
	case m == rate && v >= 1e3:
		return digits(v/1e3) + " k/s"
	default:
		return digits(v) + m.unit
	}
}

// digits keeps about three digits, without an exponent.
func digits(v float64) string {
	if math.Abs(v) >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", math.Round(v*1e4)/1e4)
}

func quantile[T int64 | float64](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// medians returns each metric's median over the rounds.
func medians(rounds []figures) figures {
	result := figures{}
	for m := range rounds[0] {
		var values []float64
		for _, round := range rounds {
			values = append(values, round[m])
		}
		result[m] = quantile(values, 0.5)
	}
	return result
}
