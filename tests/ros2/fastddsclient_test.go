package ros2

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A paddedSum is a sum, and as many bytes as its second addend says.
type paddedSum struct {
	Sum     int64
	Padding []byte
}

var asAddTwoInts = wrapper.WithTypeName("example_interfaces/srv/AddTwoInts")

type plainAddends struct{ A, B int64 }

func addWithPadding(_ context.Context, request plainAddends) (paddedSum, error) {
	padding := make([]byte, request.B)
	for i := range padding {
		padding[i] = byte((request.A + int64(i)) % 251)
	}
	return paddedSum{request.A + request.B, padding}, nil
}

// skipUnlessFastDDSIsAnswered skips the test on a version of Cyclone whose servers refuse Fast DDS clients.
func skipUnlessFastDDSIsAnswered(t *testing.T) {
	t.Helper()
	if err := cyclone.CheckInlineQoSVersion(); err != nil {
		t.Skip(err)
	}
}

func servePaddedSums(t *testing.T, n *wrapper.Node, opts ...wrapper.Option) *wrapper.Server[plainAddends, paddedSum] {
	t.Helper()
	skipUnlessFastDDSIsAnswered(t)
	server, err := wrapper.NewServer(n, "add_two_ints", addWithPadding, append(opts, asAddTwoInts)...)
	require.NoError(t, err)
	return server
}

func startFastDDSCaller(t *testing.T, mode string) (caller *testenv.Process, domain int) {
	t.Helper()
	return startFastDDSProgram(t, "testdata/fastddscaller.cpp", mode)
}

// fastDDSCalls is a command for testdata/fastddscaller.cpp.
type fastDDSCalls struct {
	clientCount, callCount       int
	requestPadding, replyPadding int
	heartbeatPeriod              time.Duration // of the request writers; zero is an hour
}

func (c fastDDSCalls) start(caller *testenv.Process) {
	if c.heartbeatPeriod == 0 {
		c.heartbeatPeriod = time.Hour
	}
	caller.Send(c.clientCount, c.callCount, c.requestPadding, c.replyPadding, c.heartbeatPeriod.Milliseconds())
}

func (c fastDDSCalls) expectAnswers(caller *testenv.Process) {
	caller.Expect(fmt.Sprintf("%d right, 0 wrong", c.clientCount*c.callCount))
}

func (c fastDDSCalls) run(caller *testenv.Process) {
	c.start(caller)
	c.expectAnswers(caller)
}

const shortHeartbeatPeriod = 20 * time.Millisecond

func TestFastDDSClientsAreAnswered(t *testing.T) {
	caller, domain := startFastDDSCaller(t, "loopback")
	server := servePaddedSums(t, hostNode(t, "adder", domain))
	// The clients of each command have equal sequence numbers. The last sizes are around that of a fragment.
	for _, padding := range []int{0, 1, 2, 3, 64_984, 64_985, 130_000, 1 << 20} {
		fastDDSCalls{clientCount: 3, callCount: 3, replyPadding: padding, heartbeatPeriod: shortHeartbeatPeriod}.run(caller)
	}
	fastDDSCalls{clientCount: 2, callCount: 2, requestPadding: 200_000, heartbeatPeriod: shortHeartbeatPeriod}.run(caller)
	stats := server.Stats()
	assert.EqualValues(t, 8*9+4, stats.Received)
	assert.Zero(t, stats.Dropped+stats.Mismatches+stats.DecodeErrors)
}

// A new client of a participant that knows the server calls at once, before the server has discovered
// its writer or its reader. No heartbeat of the writer follows.
func TestFirstCallOfEachFastDDSClient(t *testing.T) {
	caller, domain := startFastDDSCaller(t, "loopback")
	server := servePaddedSums(t, hostNode(t, "adder", domain))
	for range 30 {
		fastDDSCalls{clientCount: 1, callCount: 1}.run(caller)
	}
	assert.EqualValues(t, 30, server.Stats().Received)
}

func TestFastDDSRequestFromBeforeTheServerIsNotRun(t *testing.T) {
	caller, domain := startFastDDSCaller(t, "early")
	calls := fastDDSCalls{clientCount: 1, callCount: 2, heartbeatPeriod: shortHeartbeatPeriod}
	calls.start(caller)
	caller.Expect("called early")
	server := servePaddedSums(t, hostNode(t, "adder", domain))
	calls.expectAnswers(caller)
	assert.EqualValues(t, 2, server.Stats().Received)
}

// expectRefusal checks that a server runs no request in the domain, and logs the cause and the fix.
func expectRefusal(t *testing.T, domain int, cause string) {
	t.Helper()
	server, err := wrapper.NewServer(hostNode(t, "adder", domain), "add_two_ints", func(_ context.Context, request addends) (sum, error) {
		t.Errorf("the handler ran on %+v", request)
		return sum{}, nil
	})
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) { assert.Greater(c, server.Stats().Dropped, uint64(2)) })
	expectLog(t, cause, "topic=add_two_ints", "RMW_IMPLEMENTATION=rmw_cyclonedds_cpp")
}

// Such a request may as well have the header of another middleware.
func TestRequestWithoutAnIdentityIsNotRun(t *testing.T) {
	skipUnlessFastDDSIsAnswered(t)
	caller, domain := startFastDDSCaller(t, "anonymous")
	// With the padding a request would pass for a header and two numbers.
	fastDDSCalls{clientCount: 3, callCount: 1, requestPadding: 16, heartbeatPeriod: shortHeartbeatPeriod}.start(caller)
	expectRefusal(t, domain, "names no reply reader")
}

func TestUntestedCycloneRefusesFastDDSClients(t *testing.T) {
	if cyclone.CheckInlineQoSVersion() == nil {
		t.Skip("this version of Cyclone DDS answers them")
	}
	_, domain := startFastDDS(t, "client")
	expectRefusal(t, domain, "answering rmw_fastrtps needs one of")
}

func TestOversizedFastDDSRequestIsNotRun(t *testing.T) {
	caller, domain := startFastDDSCaller(t, "loopback")
	const maxSize, unpaddedSize = 1000, 20
	server := servePaddedSums(t, hostNode(t, "adder", domain), wrapper.WithMaxMessageSize(maxSize))
	fastDDSCalls{clientCount: 1, callCount: 1, requestPadding: maxSize - unpaddedSize}.run(caller)
	fastDDSCalls{clientCount: 1, callCount: 1, requestPadding: maxSize - unpaddedSize + 4}.start(caller)
	eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 1, server.Stats().Dropped) })
	assert.EqualValues(t, 1, server.Stats().Sent)
}

// callOnInput is a role that prints the result of callPaddedSums for each line of input.
func callOnInput(args []string) error {
	domain, _ := strconv.Atoi(args[0]) // the test formatted it
	n, err := wrapper.NewNode("caller", wrapper.WithRos2(), wrapper.WithHostOnly(), wrapper.WithDomain(domain))
	if err != nil {
		return err
	}
	defer n.Close()
	client, err := wrapper.NewClient[plainAddends, paddedSum](n, "add_two_ints", asAddTwoInts)
	if err != nil {
		return err
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Println(callPaddedSums(client))
	}
	return nil
}

// callPaddedSums makes some calls, and describes the outcome.
func callPaddedSums(client *wrapper.Client[plainAddends, paddedSum]) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for a := range int64(20) {
		if reply, err := client.Request(ctx, plainAddends{a, 5}); err != nil || reply.Sum != a+5 {
			return fmt.Sprintf("%d + 5 gave %d and the error %v", a, reply.Sum, err)
		}
	}
	stats := client.Stats()
	return fmt.Sprintf("%d dropped, %d undecodable", stats.Dropped, stats.DecodeErrors)
}

// A headerless reply without padding is shorter than a header, so a ddsbus client that saw one would count it.
// The Cyclone client prints the first reply that it sees, whichever client it is for.
func TestClientsOfEveryKindShareAServer(t *testing.T) {
	const noLoss = "0 dropped, 0 undecodable"
	caller, domain := startFastDDSCaller(t, "loopback")
	adder := testenv.BuildCyclone(t, "testdata/adder.c", "testdata/adder.idl")
	n := hostNode(t, "adder", domain)
	server := servePaddedSums(t, n)
	local, err := wrapper.NewClient[plainAddends, paddedSum](n, "add_two_ints", asAddTwoInts)
	require.NoError(t, err)
	remote := testenv.NewBus(t).Start("call", strconv.Itoa(domain))

	for _, calls := range []fastDDSCalls{{clientCount: 2, callCount: 300}, {clientCount: 1, callCount: 20, replyPadding: 1 << 20}} {
		calls.heartbeatPeriod = shortHeartbeatPeriod
		calls.start(caller)
		remote.Send("call")
		assert.Equal(t, noLoss, callPaddedSums(local))
		remote.Expect(noLoss)
		calls.expectAnswers(caller)
	}
	remote.Send("call")
	assert.Equal(t, noLoss, callPaddedSums(local))
	remote.Expect(noLoss)
	assert.Zero(t, server.Stats().Dropped)

	received := server.Stats().Received
	fastDDSCalls{clientCount: 1, callCount: 1 << 30, heartbeatPeriod: shortHeartbeatPeriod}.start(caller)
	eventually(t, func(c *assert.CollectT) { assert.Greater(c, server.Stats().Received, received) })
	assert.Equal(t, []string{"client fedcba9876543210, call 41: 5"}, startCyclonePeer(t, adder, domain, "client").Finish())
}

func runCommands(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		words := strings.Fields(command)
		out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
		require.NoError(t, err, "%s: %s", command, out)
	}
}

// countFragmentedPackets returns how many packets IP has had to fragment in this network namespace.
func countFragmentedPackets(t *testing.T) string {
	t.Helper()
	counters, err := os.ReadFile("/proc/net/snmp")
	require.NoError(t, err)
	lines := strings.Split(string(counters), "\n")
	return strings.Fields(lines[1])[slices.Index(strings.Fields(lines[0]), "FragOKs")]
}

// Each host drops a tenth of the packets that arrive, from before discovery. Fast DDS takes a sample's
// identity from the fragment that it gets first, which is not the sample's first in a tenth of the calls.
func TestFastDDSClientsUnderPacketLoss(t *testing.T) {
	t.Parallel()
	nft := testenv.Tool(t, "/usr/sbin/nft")
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	program := testenv.BuildFastDDS(t, "testdata/fastddscaller.cpp")
	const onClient = "ip netns exec client "
	runCommands(t, "ip netns add client", "ip link add eth0 type veth peer name eth0 netns client", onClient+"ip link set lo up")
	for i, host := range []string{"", onClient} {
		runCommands(t, fmt.Sprintf("%sip address add 192.168.77.%d/24 dev eth0", host, i+1), host+"ip link set eth0 up",
			host+nft+" add table ip faults",
			host+nft+" -- add chain ip faults arrivals { type filter hook prerouting priority -450 ; }",
			host+nft+" add rule ip faults arrivals iifname eth0 numgen random mod 10 == 0 drop")
	}
	eventually(t, func(c *assert.CollectT) {
		for _, host := range []string{"", onClient} {
			words := strings.Fields(host + "ip link show eth0")
			out, _ := exec.Command(words[0], words[1:]...).Output()
			assert.Contains(c, string(out), "state UP")
		}
	})

	server := servePaddedSums(t, newNode(t, "adder", wrapper.WithLAN(), wrapper.WithDomain(0)))
	caller := testenv.Start(t, exec.Command("ip", "netns", "exec", "client", program, "0", "defaults"))
	caller.Expect("ready")
	caller.Timeout = 5 * time.Minute
	fastDDSCalls{clientCount: 4, callCount: 25, heartbeatPeriod: shortHeartbeatPeriod}.run(caller)
	fastDDSCalls{clientCount: 2, callCount: 20, replyPadding: 3000, heartbeatPeriod: shortHeartbeatPeriod}.run(caller)
	fastDDSCalls{clientCount: 1, callCount: 20, replyPadding: 1 << 20, heartbeatPeriod: shortHeartbeatPeriod}.run(caller)
	assert.EqualValues(t, 160, server.Stats().Received)
	assert.Equal(t, "0", countFragmentedPackets(t), "the inline QoS must fit in the MTU")
}

func TestFastDDSClientsUnderDDSSecurity(t *testing.T) {
	if !cyclone.HasSecurity {
		t.Skip("Cyclone DDS was built without security")
	}
	t.Parallel()
	program, directory, bus := testenv.BuildFastDDS(t, "testdata/fastddscaller.cpp"), t.TempDir(), testenv.NewBus(t)
	store, err := authority.Open(directory)
	require.NoError(t, err)
	for _, name := range []string{"/a", "/b"} {
		_, err := store.AddEnclave(name)
		require.NoError(t, err)
	}
	enclaves := keystore.ListInHandshakeOrder(directory) // Cyclone rejects a handshake that Fast DDS starts
	server := servePaddedSums(t, newNode(t, "adder", wrapper.WithHostOnly(), wrapper.WithDomain(bus.Domain),
		wrapper.WithKeystore(directory), wrapper.WithEnclave(enclaves[0])))

	// On a loaded host the handshake with Fast DDS 2.9 may stall, as docs/security.md says, and needs a restart.
	const maxStartCount, handshakeTimeout = 12, 8 * time.Second
	calls := fastDDSCalls{clientCount: 2, callCount: 3, heartbeatPeriod: shortHeartbeatPeriod}
	var caller *testenv.Process
	for startCount := 0; server.Stats().Received == 0; startCount++ {
		require.Less(t, startCount, maxStartCount, "no request has arrived")
		if caller != nil {
			caller.Kill()
		}
		caller = bus.Exec(program, strconv.Itoa(bus.Domain), "secure", filepath.Join(directory, keystore.EnclavesDir, enclaves[1]))
		caller.Expect("ready")
		calls.start(caller)
		for start := time.Now(); server.Stats().Received == 0 && time.Since(start) < handshakeTimeout; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	calls.expectAnswers(caller)
	calls.replyPadding = 1 << 20
	calls.run(caller)
}
