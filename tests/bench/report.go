package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/pebbe/zmq4"
)

// A result is a measured row.
type result struct {
	row
	figure     float64
	peer       stackName // the best one, if the row has any
	peerFigure float64
	err        error
}

func evaluate(l *lab, r row) result {
	res := result{row: r}
	if res.figure, res.err = l.figure(r.run, r.metric); res.err != nil {
		return res
	}
	for _, peer := range r.peers {
		figure, err := l.figure(peer, r.metric)
		if err != nil {
			res.err = err
			return res
		}
		if res.peer == "" || r.metric.atLeastAsGood(figure, res.peerFigure) {
			res.peer, res.peerFigure = peer.Stack, figure
		}
	}
	return res
}

// score returns what the target applies to.
func (r result) score() float64 {
	if r.peer == "" {
		return r.figure
	}
	return r.figure / r.peerFigure
}

func (r result) missed() bool {
	return r.err == nil && r.target != 0 && !r.metric.atLeastAsGood(r.score(), r.target)
}

const columns = "%-40s %11s  %-10s %10s %7s  %-12s %s"

func (r result) String() string {
	if r.err != nil {
		return fmt.Sprintf("%-40s FAILED: %s", r.name, strings.ReplaceAll(r.err.Error(), "\n", "\n    "))
	}
	var peerFigure, ratio, target, verdict string
	limit := r.metric.format(r.target)
	if r.peer != "" {
		peerFigure, ratio, limit = r.metric.format(r.peerFigure), fmt.Sprintf("%.2fx", r.score()), digits(r.target)+"x"
	}
	if r.target != 0 {
		target, verdict = "<= "+limit, "ok"
		if r.metric.moreIsBetter {
			target = ">= " + limit
		}
		if r.missed() {
			verdict = "MISSED"
		}
	}
	return strings.TrimSpace(fmt.Sprintf(columns, r.name, r.metric.format(r.figure), r.peer, peerFigure, ratio, target, verdict))
}

// report measures the rows, and prints each as soon as it is known.
func report(w io.Writer, l *lab, rows []row) []result {
	major, minor, patch := zmq4.Version()
	fmt.Fprintf(w, "%s, %d cores; %s; libzmq %d.%d.%d; median of %d x %v\n\n",
		processor(), runtime.NumCPU(), runtime.Version(), major, minor, patch, l.rounds, l.duration)
	fmt.Fprintf(w, columns+"\n", "row", "ddsbus", "best peer", "its figure", "ratio", "target", "verdict")

	var results []result
	var met, missed, failed int
	for _, row := range rows {
		r := evaluate(l, row)
		fmt.Fprintln(w, r)
		results = append(results, r)
		switch {
		case r.err != nil:
			failed++
		case r.missed():
			missed++
		case r.target != 0:
			met++
		}
	}
	fmt.Fprintf(w, "\nTargets met: %d. Missed: %d. Rows that failed to run or lost messages: %d.\n", met, missed, failed)
	return results
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if m := regexp.MustCompile(`(?m)^model name\s*: (.*)`).FindSubmatch(info); m != nil {
		return string(m[1])
	}
	return runtime.GOARCH
}
