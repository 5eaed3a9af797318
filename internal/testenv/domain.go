package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	domainVariable = "DDSBUS_DOMAIN"

	// Domain 0 is everybody's default, and the ports of higher domains than this one fall
	// in the kernel's ephemeral range.
	lastDomain = 100
)

// LeaseDomain reserves a DDS domain that no other test on this machine holds, until release is
// called or the process ends.
func LeaseDomain() (domain int, release func(), err error) {
	// The random order makes it unlikely that a domain is reused while its last user lingers.
	for _, i := range rand.Perm(lastDomain) {
		// An abstract socket has the same scope as the domain's ports, and leaves nothing behind.
		lock, err := net.ListenPacket("unixgram", fmt.Sprintf("@ddsbus-test-domain-%d", i+1))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return 0, nil, fmt.Errorf("testenv: lease a domain: %w", err)
		}
		return i + 1, func() { lock.Close() }, nil
	}
	return 0, nil, fmt.Errorf("testenv: all %d domains are leased", lastDomain)
}

// Domain leases a DDS domain until the test ends.
func Domain(t testing.TB) int {
	t.Helper()
	domain, release, err := LeaseDomain()
	require.NoError(t, err)
	t.Cleanup(release)
	return domain
}

// A Bus starts processes that share a DDS domain.
type Bus struct {
	// Domain is what the processes find in DDSBUS_DOMAIN.
	Domain int

	t        testing.TB
	env      []string
	wrapper  []string
	raceless bool
}

// NewBus returns a bus on a domain of its own, so the test may run in parallel with others.
func NewBus(t testing.TB) *Bus {
	t.Helper()
	return &Bus{t: t, Domain: Domain(t)}
}

// OwnBus returns a bus on the test process's domain, for children that talk to the test itself.
func OwnBus(t testing.TB) *Bus {
	t.Helper()
	domain, err := strconv.Atoi(os.Getenv(domainVariable))
	require.NoError(t, err, "TestMain must call testenv.Main")
	return &Bus{t: t, Domain: domain}
}

// WithEnv returns a copy of b whose processes also get the given NAME=value settings.
func (b *Bus) WithEnv(env ...string) *Bus {
	c := *b
	c.env = slices.Concat(b.env, env)
	return &c
}

// Under returns a copy of b that starts its processes through another command, such as
// "ip netns exec host1".
func (b *Bus) Under(command ...string) *Bus {
	c := *b
	c.wrapper = slices.Concat(b.wrapper, command)
	return &c
}

// WithoutRace returns a copy of b whose roles run without the race detector.
func (b *Bus) WithoutRace() *Bus {
	c := *b
	c.raceless = true
	return &c
}

// Start runs the test binary again, in one of the roles given to [Main].
func (b *Bus) Start(role string, args ...string) *Process {
	b.t.Helper()
	self := executable
	if b.raceless {
		self = selfWithoutRace
	}
	cmd := b.WithEnv(roleVariable+"="+role).Command(self(b.t), args...)
	return start(b.t, role, cmd)
}

// Exec starts a program on the bus.
func (b *Bus) Exec(program string, args ...string) *Process {
	b.t.Helper()
	return Start(b.t, b.Command(program, args...))
}

// Command returns the command that [Bus.Exec] would run, to be adjusted and passed to [Start].
func (b *Bus) Command(program string, args ...string) *exec.Cmd {
	argv := slices.Concat(b.wrapper, []string{program}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{
		domainVariable + "=" + strconv.Itoa(b.Domain),
		// The race detector otherwise sleeps for a second at exit, which also hides lost messages.
		"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"),
	}, b.env)
	return cmd
}
