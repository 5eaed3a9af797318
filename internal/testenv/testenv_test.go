package testenv_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, testenv.Roles{
		"echo": func(args []string) error {
			fmt.Println("domain", os.Getenv("DDSBUS_DOMAIN"), args)
			for line := range testenv.Input() {
				fmt.Println(line)
			}
			fmt.Print("unfinished")
			return nil
		},
		"fail": func([]string) error { return errors.New("on purpose") },
		"lease": func([]string) error {
			for range 10 {
				domain, release, err := testenv.LeaseDomain()
				if err != nil {
					return err
				}
				defer release()
				fmt.Println(domain)
			}
			testenv.AwaitLine()
			return nil
		},
	})
}

func TestConversation(t *testing.T) {
	bus := testenv.NewBus(t)
	child := bus.Start("echo", "a", "b")
	var domain int
	child.Scan("domain %d [a b]", &domain)
	assert.Equal(t, bus.Domain, domain)

	child.Signal(syscall.SIGSTOP)
	child.Send("one", 1)
	child.Send("two")
	child.Send("three")
	child.Send("four")
	child.Signal(syscall.SIGCONT)
	child.Expect("one 1")
	assert.Equal(t, "three", child.SkipTo("thr"))
	assert.Equal(t, []string{"four", "unfinished"}, child.Finish())
}

func TestExitStatus(t *testing.T) {
	bus := testenv.OwnBus(t)
	child := bus.Start("fail")
	child.ExpectLog("on purpose")
	assert.Equal(t, 1, child.Wait())

	child = bus.Start("echo")
	child.Kill()
	assert.Equal(t, -1, child.Wait())
}

func TestLeasesDifferAcrossProcesses(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	bus := testenv.OwnBus(t)
	held := map[string]bool{strconv.Itoa(bus.Domain): true}
	for range 9 {
		child := bus.Start("lease")
		for range 10 {
			held[child.Line()] = true
		}
	}
	assert.Len(t, held, 91)
}

func TestIsolate(t *testing.T) {
	for _, network := range []testenv.Network{testenv.Loopback, testenv.Multicast} {
		t.Run(string(network), func(t *testing.T) {
			if !testenv.Isolate(t, network) {
				return
			}
			interfaces, err := net.Interfaces()
			require.NoError(t, err)
			for _, i := range interfaces {
				assert.Equal(t, i.Name == "lo", i.Flags&net.FlagUp != 0, i.Name)
			}
			assert.Equal(t, network == testenv.Multicast, interfaces[0].Flags&net.FlagMulticast != 0)

			testenv.Start(t, exec.Command("ip", "netns", "add", "host")).Finish()
			links := testenv.OwnBus(t).Under("ip", "netns", "exec", "host").Exec("ip", "-brief", "link", "show", "lo")
			assert.Contains(t, links.Line(), "DOWN")
		})
	}
}

func TestBuildsOnce(t *testing.T) {
	source := filepath.Join(t.TempDir(), "hello.c")
	require.NoError(t, os.WriteFile(source, []byte("int puts(const char *);\nint main(void) { puts(\"hello\"); }\n"), 0o600))
	program := testenv.BuildC(t, source)
	require.NoError(t, os.Remove(source))
	assert.Equal(t, program, testenv.BuildC(t, source))
	assert.Equal(t, []string{"hello"}, testenv.Start(t, exec.Command(program)).Finish())
}
