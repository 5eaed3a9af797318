package testenv

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// RemoteAddress is the address of the host that [AddRemoteHost] creates.
const RemoteAddress = "10.9.0.2"

// AddRemoteHost connects the private network of [Isolate] to a second host, through a veth pair. It returns
// the command that runs a program there, for [Bus.Under].
func AddRemoteHost(t *testing.T) (command []string) {
	t.Helper()
	isInside, _ := EnterNamespace()
	require.True(t, isInside, "the test must call Isolate first")
	ip := Tool(t, "ip")
	for _, arguments := range []string{
		"netns add far", "link add near0 type veth peer name far0 netns far",
		"addr add 10.9.0.1/24 dev near0", "link set near0 up",
		"-n far addr add " + RemoteAddress + "/24 dev far0", "-n far link set far0 up", "-n far link set lo up",
	} {
		out, err := exec.Command(ip, strings.Fields(arguments)...).CombinedOutput()
		require.NoError(t, err, "ip %s: %s", arguments, out)
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) { // the kernel takes up to a second to report it
		for _, arguments := range []string{"link show near0", "-n far link show far0"} {
			out, _ := exec.Command(ip, strings.Fields(arguments)...).Output()
			assert.Contains(c, string(out), "state UP")
		}
	}, time.Minute, 50*time.Millisecond)
	return []string{ip, "netns", "exec", "far"}
}
