package faults

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// openDescriptors opens count file descriptors, and never closes them.
func openDescriptors(count int) error {
	for range count {
		if _, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return err
		}
	}
	return nil
}

// limitDescriptors sets the limit on file descriptors to count above the lowest that is free.
func limitDescriptors(count int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	lowest := 0
	for _, err := unix.FcntlInt(0, unix.F_GETFD, 0); err == nil; _, err = unix.FcntlInt(uintptr(lowest), unix.F_GETFD, 0) {
		lowest++
	}
	limit.Cur = uint64(lowest + count)
	return unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)
}

func TestConnectWithManyOpenDescriptors(t *testing.T) {
	t.Parallel()
	on := testenv.NewBus(t)
	server, client := startAgent(t, on, "server"), startAgent(t, on, "client")
	client.server(native, "dock")
	// More connections than there are reserved descriptors, with the free ones taken after each.
	server.do(order{Do: "openDescriptors", Count: 1100})
	for range 20 {
		caller := server.client(native, "dock")
		assert.Equal(t, "client", caller.call(100))
		server.do(order{Do: "release", ID: caller.id})
		server.do(order{Do: "openDescriptors", Count: 10})
	}
	allTalk(t, server, client)
}

func TestConnectWithTooFewDescriptorsIsAnError(t *testing.T) {
	t.Parallel()
	a := startAgent(t, testenv.NewBus(t), "exhausted")
	a.do(order{Do: "release", ID: a.subscriber(legacy, "cmd").id}) // starts Go's poller, which needs descriptors too
	for freeCount := range 12 {
		a.do(order{Do: "limitDescriptors", Count: freeCount})
		assert.Contains(t, a.try(a.connectOrder(discovery.RoleSubscriber, native, "cmd")).Err, "too many open files")
	}
	a.do(order{Do: "limitDescriptors", Count: 100})
	allTalk(t, a)
}

func TestAnotherVersionOfCycloneIsRefused(t *testing.T) {
	t.Parallel()
	mapped, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	path := string(regexp.MustCompile(`/.*/libddsc\.so.*`).Find(mapped))
	library, err := os.ReadFile(path)
	require.NoError(t, err)
	parsed, err := elf.NewFile(bytes.NewReader(library))
	require.NoError(t, err)
	sonames, err := parsed.DynString(elf.DT_SONAME)
	require.NoError(t, err)

	otherVersion := regexp.MustCompile(`\d(\.\d+)$`).ReplaceAllString(cyclone.Version, "9$1")
	library = bytes.ReplaceAll(library, []byte("\x00"+cyclone.Version+"\x00"), []byte("\x00"+otherVersion+"\x00"))
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, sonames[0]), library, 0o600))

	a := startAgent(t, testenv.NewBus(t).WithEnv("LD_LIBRARY_PATH="+directory), "upgraded")
	failure := a.try(a.connectOrder(discovery.RoleSubscriber, native, "cmd")).Err
	assert.Contains(t, failure, "built for Cyclone DDS "+cyclone.Version)
	assert.Contains(t, failure, "is version "+otherVersion)
}
