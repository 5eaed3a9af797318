package ros2

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func startCyclonePeer(t *testing.T, program string, domain int, role string) *testenv.Process {
	t.Helper()
	cmd := exec.Command(program, strconv.Itoa(domain), role)
	cmd.Env = append(os.Environ(), testenv.CycloneOnLoopback)
	return testenv.Start(t, cmd)
}

func TestServicesWithCycloneC(t *testing.T) {
	t.Parallel()
	adder := testenv.BuildCyclone(t, "testdata/adder.c", "testdata/adder.idl")
	t.Run("its server", func(t *testing.T) {
		domain := testenv.Domain(t)
		startCyclonePeer(t, adder, domain, "server")
		expectOwnSums(t, hostNode(t, "caller", domain), "add_two_ints")
	})
	t.Run("its client", func(t *testing.T) {
		domain := testenv.Domain(t)
		client := startCyclonePeer(t, adder, domain, "client")
		serveSums(t, hostNode(t, "adder", domain), "add_two_ints")
		assert.Equal(t, []string{"client fedcba9876543210, call 41: 5"}, client.Finish())
	})
}
