package cpp_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// startScenario runs a function of testdata/scenarios.cpp under AddressSanitizer, which makes a
// memory error or a leak a failure.
func startScenario(t *testing.T, bus *testenv.Bus, name string) *testenv.Process {
	t.Helper()
	program := testenv.BuildWithDatacenter(t, "testdata/scenarios.cpp", "-g1", "-fsanitize=address")
	return bus.Exec(program, name)
}

func runScenarios(t *testing.T, names ...string) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			startScenario(t, testenv.NewBus(t), name).Finish()
		})
	}
}

func TestMethods(t *testing.T) {
	runScenarios(t, "FactoryFindsAndReleases", "ReleasedHandlesStayValid", "SettingsAndErrors", "MessagesExpire",
		"PublisherHearsOfSubscriptions", "ContextOutlivesOnRequest", "ReleaseCompletesPendingCalls",
		"BurstOfMixedSizesArrivesIntact", "FloodKeepsOrderAcrossStop", "KeepAllFloodWaitsForBlockedSubscriber", "ConnectSeesSetenv")
}

func TestCallbackLifetimes(t *testing.T) {
	runScenarios(t, "ReleaseEndsCallbacks", "RegisterSpiEndsCallbacks", "DestroyedSpiUnregisters",
		"CallbackReleasesItsOwnApi", "CallbackReplacesItself", "CallbacksReleaseEachOther", "ThreadsShareTheFactory",
		"CallbacksEndBeforeStaticDestructors", "ExitInAnotherThread", "ExitWithBlockedCallback",
		"CallbackEndsItsBatch", "BatchCountsEachMessageOnce")
}

func TestSignalHandlers(t *testing.T) {
	runScenarios(t, "HandlerInterruptsCalls", "HandlerStopsBlockedCalls", "SigwaitGetsTheSignal")
}

func TestSignalsKeepTheirDefaultAction(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGPIPE} {
		program := startScenario(t, testenv.NewBus(t), "JoinForever")
		program.Expect("joining")
		program.Signal(signal)
		assert.Equal(t, -1, program.Wait(), signal)
		assert.Empty(t, program.Stderr())
	}
}

func TestExceptionsAreLogged(t *testing.T) {
	t.Parallel()
	program := startScenario(t, testenv.NewBus(t), "ExceptionsAreContained")
	program.Finish()
	assert.Contains(t, program.Stderr(), "C++ exception: from OnRecvSubMsg")
	assert.Contains(t, program.Stderr(), "C++ exception: from SubNotify")
}

func TestMissingOverrideIsLogged(t *testing.T) {
	t.Parallel()
	program := startScenario(t, testenv.NewBus(t), "MissingOverride")
	program.ExpectLog("the SPI does not override OnRecvSubMsg")
	program.Finish()
}

// checkAllMessagesArrive runs a scenario that publishes 100,000 messages and never calls Stop.
func checkAllMessagesArrive(t *testing.T, bus *testenv.Bus, name string) (log string) {
	counter := startScenario(t, bus, "CountMessages")
	counter.Expect("listening")
	publisher := startScenario(t, bus, name)
	publisher.Finish()
	counter.Expect("100000")
	counter.Finish()
	return publisher.Stderr()
}

func TestExitSendsWhatIsQueued(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ReturnFromMain", "PublishInStaticDestructor", "ExitInCallback", "ExitInSignalHandler"} {
		t.Run(name, func(t *testing.T) { checkAllMessagesArrive(t, testenv.NewBus(t), name) })
	}
}

func TestExitSendsWhatIsQueuedWithAKeystore(t *testing.T) {
	t.Parallel()
	if !cyclone.HasSecurity {
		t.Skip("Cyclone DDS was built without security")
	}
	directory := t.TempDir()
	keystore, err := authority.Open(directory)
	require.NoError(t, err)
	_, err = keystore.AddEnclave("/")
	require.NoError(t, err)
	checkAllMessagesArrive(t, testenv.NewBus(t).WithEnv("DDSBUS_KEYSTORE="+directory), "PublishInStaticDestructor")
}

func TestForkIsAnError(t *testing.T) {
	t.Parallel()
	assert.Contains(t, checkAllMessagesArrive(t, testenv.NewBus(t), "ForkIsAnError"), "call exec after fork")
}

func TestStatusCodesMatchGo(t *testing.T) {
	header, err := os.ReadFile(testenv.Root(t, "compat/cpp/include/datacenter/msg_bus_api_base.h"))
	require.NoError(t, err)
	declared := map[string]wrapper.StatusCode{}
	for _, match := range regexp.MustCompile(`(?m)^  (\w+) = (-?\d+),$`).FindAllStringSubmatch(string(header), -1) {
		value, err := strconv.Atoi(match[2])
		require.NoError(t, err)
		declared[match[1]] = wrapper.StatusCode(value)
	}
	assert.Equal(t, map[string]wrapper.StatusCode{
		"Ok": wrapper.Success, "InvalidArgument": wrapper.InvalidArgument, "NotConnected": wrapper.NotConnected,
		"DDSError": wrapper.DDSError, "Timeout": wrapper.Timeout, "DuplicateName": wrapper.DuplicateName,
		"EncodeError": wrapper.EncodeError, "DecodeError": wrapper.DecodeError, "TooLarge": wrapper.TooLarge,
		"Overloaded": wrapper.Overloaded, "HandlerError": wrapper.HandlerError, "Canceled": wrapper.Canceled,
		"Incompatible": wrapper.Incompatible,
	}, declared)
	next := -len(declared)
	assert.EqualError(t, wrapper.StatusCode(next), fmt.Sprint("status ", next), "the header lacks this code")
}
