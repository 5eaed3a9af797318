// Bench measures ddsbus beside libzmq, iceoryx, ddsperf and Fast DDS, and prints each figure with
// its target. It exits with status 1 if a message is lost or a measurement fails; a missed target is
// only reported. Run it with "make bench".
//
// A row (table.go) compares figures from runs (measure.go). A run starts worker processes
// (crew.go), each of which plays a role (worker.go) on one stack (stack.go).
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

type settings struct {
	rounds   int           // a figure is the median of this many
	duration time.Duration // of a round
	profiles string        // directory for CPU profiles, if any
}

func main() {
	log.SetFlags(0)
	if job, ok := os.LookupEnv(jobVariable); ok {
		work(job)
		return
	}

	var s settings
	flag.IntVar(&s.rounds, "rounds", 3, "report the median of this many rounds, after one to warm up")
	flag.DurationVar(&s.duration, "duration", 700*time.Millisecond, "length of a round")
	flag.StringVar(&s.profiles, "cpuprofile", "", "write a CPU profile of each ddsbus process to this `directory`")
	quick := flag.Bool("quick", false, "run one round, about a second a measurement")
	pattern := flag.String("run", "", "measure only the rows whose names match this `regexp`")
	list := flag.Bool("list", false, "list the rows and exit")
	chart := flag.String("svg", "", "draw the ratios in this `file`")
	flag.Parse()
	if *quick {
		s.rounds = 1
	}
	if s.rounds < 1 || s.duration <= 0 || flag.NArg() > 0 {
		log.Fatal("bench: -rounds and -duration must be positive, and there are no arguments")
	}

	selected, err := regexp.Compile(*pattern)
	must(err)
	rows := slices.DeleteFunc(table(), func(r row) bool { return !selected.MatchString(r.name) })
	if len(rows) == 0 {
		log.Fatalf("bench: no row matches %q; see -list", *pattern)
	}
	if *list {
		for _, r := range rows {
			fmt.Println(r.name)
		}
		return
	}

	confine()
	results := report(os.Stdout, newLab(s), rows)
	if *chart != "" {
		must(os.WriteFile(*chart, drawChart(results), 0o644))
	}
	if slices.ContainsFunc(results, func(r result) bool { return r.err != nil }) {
		os.Exit(1)
	}
}

// confine runs the benchmark again in a private network and exits, if it is not there yet.
// Every stack is also configured for this host alone, for machines that allow no namespaces.
func confine() {
	must(testenv.ClearReach())
	inside, err := testenv.EnterNamespace()
	must(err)
	if inside {
		return
	}
	if err := testenv.NamespacesAllowed(); err != nil {
		log.Printf("Running on loopback: %v", err)
		return
	}

	self, err := os.Executable()
	must(err)
	cmd := testenv.InNamespace(testenv.Loopback, self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	err = cmd.Run()
	if _, hasExited := errors.AsType[*exec.ExitError](err); !hasExited {
		must(err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

func must(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
