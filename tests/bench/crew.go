package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// A crew is the processes of one run. The first failure kills them all, after which every call
// returns a zero value at once, and err has the cause.
type crew struct {
	settings
	run     run
	domain  int
	ctx     context.Context
	fail    context.CancelCauseFunc
	workers []*worker
}

type worker struct {
	name   string
	crew   *crew
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
	exited chan struct{}
	killed atomic.Bool // on purpose, so its exit fails nothing
}

// withCrew calls measure, and then ends the processes that it started.
func withCrew[T any](s settings, r run, measure func(*crew) (T, error)) (result T, err error) {
	domain, release, err := testenv.LeaseDomain()
	if err != nil {
		return result, err
	}
	defer release()

	c := &crew{settings: s, run: r, domain: domain}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	defer c.fail(nil)
	limit := time.Minute + time.Duration(s.rounds+3)*s.duration
	defer time.AfterFunc(limit, func() { c.fail(fmt.Errorf("unfinished after %v: a message was lost, or a process hangs", limit)) }).Stop()

	if result, err = measure(c); err != nil {
		c.fail(err)
	}
	var logs []error
	for _, w := range slices.Backward(c.workers) {
		w.stdin.Close()
		<-w.exited
		if text := strings.TrimSpace(w.stderr.String()); text != "" {
			logs = append(logs, fmt.Errorf("%s: %.2000s", w.name, text))
		}
	}
	if err := c.err(); err != nil {
		return result, errors.Join(err, errors.Join(logs...))
	}
	return result, nil
}

func (c *crew) err() error { return context.Cause(c.ctx) }

// start starts a worker in the job's role, and fills in the rest of the job.
func (c *crew) start(j job) *worker {
	if c.run.Stack.isCpp() {
		return c.startCppWorker(j.Role)
	}
	if c.run.Stack == fastDDS {
		program, err := buildFastDDSWorker()
		if err != nil {
			c.fail(err)
		}
		return c.exec(j.Role, nil, program, j.Role, strconv.Itoa(c.run.Size), strconv.Itoa(c.run.variants()), strconv.Itoa(c.domain))
	}

	j.run, j.Domain = c.run, c.domain
	if c.profiles != "" && c.run.Stack.isProduct() {
		j.Profile = filepath.Join(c.profiles, fmt.Sprintf("%v-%s-%d.pprof", c.run, j.Role, len(c.workers)))
	}
	text, err := json.Marshal(j)
	must(err)
	self, err := os.Executable()
	must(err)
	return c.exec(j.Role, []string{jobVariable + "=" + string(text), "DDSBUS_DOMAIN=" + strconv.Itoa(c.domain)}, self)
}

func (c *crew) exec(name string, env []string, program string, args ...string) *worker {
	w := &worker{name: name, crew: c, cmd: exec.CommandContext(c.ctx, program, args...), exited: make(chan struct{})}
	c.workers = append(c.workers, w)
	var err error
	w.stdin, err = w.cmd.StdinPipe()
	must(err)
	// Unlike StdoutPipe, this pipe can still be read after the process has ended.
	output, childOutput, err := os.Pipe()
	must(err)
	defer childOutput.Close()
	context.AfterFunc(c.ctx, func() { output.Close() })
	w.stdout = bufio.NewReader(output)
	w.cmd.Stdout, w.cmd.Stderr = childOutput, &w.stderr
	w.cmd.Env = append(os.Environ(), env...)
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	err = w.cmd.Start()
	go func() {
		defer close(w.exited)
		if err == nil {
			err = w.cmd.Wait()
		}
		if err != nil && !w.killed.Load() {
			c.fail(fmt.Errorf("%s: %w", name, err))
		}
	}()
	return w
}

func (w *worker) kill() {
	if w.killed.Store(true); w.cmd.Process != nil {
		_ = w.cmd.Process.Kill() // fails only if it has exited
	}
}

// tell asks the worker for a round of the given length.
func (w *worker) tell(d time.Duration) {
	_, _ = fmt.Fprintln(w.stdin, d.Nanoseconds()) // next notices a dead worker
}

// next waits for the worker's next report.
func (w *worker) next() (t tally) {
	line, err := w.stdout.ReadBytes('\n')
	if err != nil {
		<-w.exited // its status is the better explanation
	} else {
		err = json.Unmarshal(line, &t)
	}
	if err != nil {
		w.crew.fail(fmt.Errorf("%s printed %q: %w", w.name, line, err))
	}
	return t
}

// cpuTime returns the time that all of the worker's threads have run for.
func (w *worker) cpuTime() time.Duration {
	if w.crew.err() != nil {
		return 0
	}
	var t unix.Timespec
	clock := int32(^w.cmd.Process.Pid<<3 | 2) // what clock_getcpuclockid(3) returns
	if err := unix.ClockGettime(clock, &t); err != nil {
		w.crew.fail(fmt.Errorf("CPU time of %s: %w", w.name, err))
	}
	return time.Duration(t.Nano())
}

func (c *crew) cpuTime() (total time.Duration) {
	for _, w := range c.workers {
		total += w.cpuTime()
	}
	return total
}

// countWakeups returns how often the live threads of all workers have gone to sleep.
func (c *crew) countWakeups() (total int) {
	for _, w := range c.workers {
		if c.err() != nil {
			return 0
		}
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", w.cmd.Process.Pid)) // fails only for a bad pattern
		for _, path := range paths {
			status, _ := os.ReadFile(path) // the thread may have exited
			_, field, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
			var count int
			_, _ = fmt.Sscan(field, &count)
			total += count
		}
	}
	return total
}
