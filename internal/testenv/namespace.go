package testenv

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const namespaceVariable = "DDSBUS_TEST_NAMESPACE"

// A Network is a kind of private network. Its only interface is loopback.
type Network string

// The kinds of private network.
const (
	Loopback  Network = "loopback"  // without multicast, as on most machines
	Multicast Network = "multicast" // with multicast, for programs that discover no other way
)

// Isolate moves a test into a private network, where it is root and has its own /dev/shm and
// /run, so it may create further hosts with "ip netns". It runs the test again in a new process,
// and returns true only there:
//
//	if !testenv.Isolate(t, testenv.Multicast) {
//		return
//	}
//
// The test is skipped where namespaces are not allowed. TestMain must call [Main].
func Isolate(t *testing.T, network Network) (inside bool) {
	t.Helper()
	if inside, _ := EnterNamespace(); inside { // Main has reported any error
		return true
	}
	if err := NamespacesAllowed(); err != nil {
		t.Skip(err)
	}

	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	if selected := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(selected) > len(levels) {
		levels = append(levels, selected[len(levels):]...)
	}
	limit := 24 * time.Hour
	if deadline, ok := t.Deadline(); ok {
		limit = time.Until(deadline) * 9 / 10 // time out first, so that the stacks shown are the test's
	}
	p := start(t, t.Name(), InNamespace(network, executable(t), "-test.v", "-test.run="+strings.Join(levels, "/"),
		fmt.Sprint("-test.short=", testing.Short()), fmt.Sprint("-test.timeout=", limit)))
	p.Timeout = limit + time.Minute
	code := p.Wait()
	t.Logf("in a private network:\n%s", p.Stdout())
	switch {
	case code == 0 && strings.Contains(p.Stdout(), "--- SKIP: "+t.Name()+" ("):
		t.SkipNow()
	case code != 0 || !strings.Contains(p.Stdout(), "--- PASS: "+t.Name()+" ("):
		t.FailNow()
	}
	return false
}

// InNamespace returns a command that runs in a new private network. The program must call
// [EnterNamespace], as [Main] does.
func InNamespace(network Network, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), namespaceVariable+"="+string(network))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

// NamespacesAllowed returns an error that says why, if this user cannot have a private network.
func NamespacesAllowed() error { return probeNamespaces() }

var probeNamespaces = sync.OnceValue(func() error {
	// Some systems grant the namespace but no rights inside it.
	if out, err := InNamespace(Loopback, "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("network namespaces are not available here: %w %s", err, out)
	}
	return nil
})

// EnterNamespace reports whether this process was started by [InNamespace]. The first call in
// such a process sets up its network.
func EnterNamespace() (inside bool, err error) { return enterNamespace() }

var enterNamespace = sync.OnceValues(func() (bool, error) {
	network, inside := os.LookupEnv(namespaceVariable)
	if !inside {
		return false, nil
	}
	if err := errors.Join(os.Unsetenv(namespaceVariable), setUpNamespace(Network(network))); err != nil {
		return true, fmt.Errorf("testenv: set up the private network: %w", err)
	}
	return true, nil
})

func setUpNamespace(network Network) error {
	script := "link set lo up\n"
	if network == Multicast {
		script += "link set lo multicast on\nroute add 224.0.0.0/4 dev lo\n"
	}
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(script)
	if out, err := ip.CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %w: %s", err, out)
	}
	for _, dir := range []string{"/dev/shm", "/run"} {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
			return fmt.Errorf("mount %s: %w", dir, err)
		}
	}
	return nil
}
