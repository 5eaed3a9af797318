package testenv

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Process is a child that the test talks to in lines. Its methods fail the test when they
// cannot do what they say, so call them from the test's goroutine. When the test ends the child
// is killed, with its own children, and its output is logged if the test failed.
type Process struct {
	// Timeout limits each wait. The default is a minute, so that a loaded machine passes.
	Timeout time.Duration

	t              testing.TB
	name           string
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *output
	exited         chan struct{}
}

// Start starts cmd, whose standard streams must be unset. To start a DDS program, use a [Bus].
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return start(t, filepath.Base(cmd.Path), cmd)
}

func start(t testing.TB, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	p := &Process{
		Timeout: time.Minute,
		t:       t,
		name:    name,
		cmd:     cmd,
		stdin:   stdin,
		stdout:  newOutput(),
		stderr:  newOutput(),
		exited:  make(chan struct{}),
	}
	cmd.Stdout, cmd.Stderr = p.stdout, p.stderr
	cmd.WaitDelay = 10 * time.Second // for a grandchild that keeps the pipes open
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL

	started := make(chan error)
	go p.supervise(started)
	require.NoError(t, <-started, "start %s", name)
	t.Cleanup(p.cleanUp)
	return p
}

func (p *Process) supervise(started chan<- error) {
	// Pdeathsig fires when the starting thread ends, so that thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState has the outcome
	p.stdout.end()
	p.stderr.end()
	close(p.exited)
}

func (p *Process) cleanUp() {
	p.Kill()
	// A killed child has no exit status to report a race with.
	assert.False(p.t, strings.Contains(p.Stderr(), "WARNING: DATA RACE"), "%v has a data race", p) //nolint:testifylint // NotContains would print the output twice
	if p.t.Failed() {
		p.t.Logf("%v: %v\n--- stdout\n%s--- stderr\n%s", p, p.cmd.ProcessState, p.stdout.abridged(), p.stderr.abridged())
	}
}

// String returns the child's role or program, and its process ID.
func (p *Process) String() string { return fmt.Sprintf("%s[%d]", p.name, p.Pid()) }

// Pid returns the child's process ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout returns all that the child has printed so far, including lines already consumed.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns all that the child has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Send writes a line to the child's input, with spaces between the words.
func (p *Process) Send(words ...any) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, words...)
	require.NoError(p.t, err, "send to %v", p)
}

// Line consumes and returns the next line of output.
func (p *Process) Line() string {
	p.t.Helper()
	return p.SkipTo("")
}

// Expect consumes the next lines of output, which must be the given ones.
func (p *Process) Expect(lines ...string) {
	p.t.Helper()
	for _, want := range lines {
		require.Equal(p.t, want, p.awaitLine("", want), "output of %v", p)
	}
}

// Scan consumes the next line of output and parses it as [fmt.Sscanf] does.
func (p *Process) Scan(format string, into ...any) {
	p.t.Helper()
	line := p.awaitLine("", format)
	_, err := fmt.Sscanf(line, format, into...)
	require.NoError(p.t, err, "%v printed %q, not %q", p, line, format)
}

// SkipTo consumes output up to the first line that contains text, and returns that line.
func (p *Process) SkipTo(text string) string {
	p.t.Helper()
	return p.awaitLine(text, text)
}

func (p *Process) awaitLine(containing, description string) (line string) {
	p.t.Helper()
	err := p.stdout.await(p.Timeout, func() (ok bool) {
		for {
			if line, ok = p.stdout.nextLine(); !ok || strings.Contains(line, containing) {
				return ok
			}
		}
	})
	require.NoError(p.t, err, "waiting for %v to print %q", p, description)
	return line
}

// ExpectLog waits until the child's standard error contains text.
func (p *Process) ExpectLog(text string) {
	p.t.Helper()
	err := p.stderr.await(p.Timeout, func() bool { return bytes.Contains(p.stderr.text, []byte(text)) })
	require.NoError(p.t, err, "waiting for %v to log %q", p, text)
}

// Signal sends the child a signal, such as SIGSTOP to freeze it and SIGCONT to thaw it.
// After SIGSTOP it waits until every thread has stopped, as the kernel stops them one by one.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(sig), "signal %v", p)
	for deadline := time.Now().Add(p.Timeout); sig == syscall.SIGSTOP && p.hasUnstoppedThread(); time.Sleep(time.Millisecond) {
		require.True(p.t, time.Now().Before(deadline), "waiting for %v to stop", p)
	}
}

func (p *Process) hasUnstoppedThread() bool {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.Pid())) // the pattern is valid
	return slices.ContainsFunc(paths, func(path string) bool {
		status, _ := os.ReadFile(path) // empty if the thread has exited
		return unstoppedState.Match(status)
	})
}

var unstoppedState = regexp.MustCompile(`(?m)^State:\s+[RSD]`)

// Kill ends the child and its children at once, if it still runs, and waits until it is gone.
func (p *Process) Kill() {
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.Pid(), syscall.SIGKILL) // it may have just ended
		<-p.exited
	}
}

// Wait waits for the child to end and returns its exit status, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.Timeout):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // a Go program logs where it hangs
		_ = p.stderr.await(2*time.Second, func() bool { return false })
		p.t.Fatalf("%v still runs after %v", p, p.Timeout)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Finish closes the child's input, waits for it to exit with status 0, and returns the lines
// of output that were not consumed.
func (p *Process) Finish() []string {
	p.t.Helper()
	p.stdin.Close()
	require.Zero(p.t, p.Wait(), "exit status of %v", p)
	var rest []string
	p.stdout.update(func() {
		for line, ok := p.stdout.nextLine(); ok; line, ok = p.stdout.nextLine() {
			rest = append(rest, line)
		}
	})
	return rest
}
