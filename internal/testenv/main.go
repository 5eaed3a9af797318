// Package testenv supports tests that span several processes. It needs Linux.
//
// A test binary hands its TestMain to [Main], with the roles that its children can play:
//
//	func TestMain(m *testing.M) {
//		testenv.Main(m, testenv.Roles{"echo": func([]string) error {
//			for line := range testenv.Input() {
//				fmt.Println(line)
//			}
//			return nil
//		}})
//	}
//
//	func TestEcho(t *testing.T) {
//		bus := testenv.NewBus(t)
//		child := bus.Start("echo")
//		child.Send("hello")
//		child.Expect("hello")
//		child.Finish()
//	}
package testenv

import (
	"bufio"
	"fmt"
	"iter"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const roleVariable = "DDSBUS_TEST_ROLE"

// Roles maps names to the main functions of child processes. A role that returns an error
// prints it and exits with status 1.
type Roles map[string]func(args []string) error

// Main runs the tests, or a role if this process is a child, and exits. The tests run with
// DDSBUS_DOMAIN set to a domain of their own, and with nothing inherited that would let them
// reach a network. Roles may be nil.
func Main(m interface{ Run() int }, roles Roles) {
	code, err := run(m, roles)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m interface{ Run() int }, roles Roles) (code int, err error) {
	if name, ok := os.LookupEnv(roleVariable); ok {
		role, ok := roles[name]
		if !ok {
			return 0, fmt.Errorf("testenv: unknown role %q", name)
		}
		return 0, role(os.Args[1:])
	}

	if _, err := EnterNamespace(); err != nil {
		return 0, err
	}
	if err := ClearReach(); err != nil {
		return 0, err
	}
	domain, release, err := LeaseDomain()
	if err != nil {
		return 0, err
	}
	defer release()
	if err := os.Setenv(domainVariable, strconv.Itoa(domain)); err != nil {
		return 0, err
	}
	if buildDir, err = os.MkdirTemp("", "ddsbus-test-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(buildDir)
	return m.Run(), nil
}

// ClearReach removes from the environment the user's settings that decide whom a DDS program
// talks to, so that a test on a robot stays off the robot's network.
func ClearReach() error {
	reach := regexp.MustCompile(`^(CYCLONEDDS_URI|DDSBUS_(NETWORK|PEERS|INTERFACE|KEYSTORE|ENCLAVE)|ROS_.*)$`)
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if !reach.MatchString(name) {
			continue
		}
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	return nil
}

var stdin = func() *bufio.Scanner {
	s := bufio.NewScanner(os.Stdin)
	s.Buffer(nil, math.MaxInt)
	return s
}()

// Input yields, in a child, the lines that the test sends. It ends when the test closes the
// child's input. A later call continues where an earlier one stopped.
func Input() iter.Seq[string] {
	return func(yield func(string) bool) {
		for stdin.Scan() && yield(stdin.Text()) {
		}
	}
}

// AwaitLine blocks a child until the test sends a line or closes its input, and returns the line.
func AwaitLine() string {
	for line := range Input() {
		return line
	}
	return ""
}

func executable(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
