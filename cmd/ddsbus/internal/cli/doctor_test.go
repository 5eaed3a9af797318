package cli_test

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/doctor"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// findings runs the doctor, which must exit with the status. It returns the findings of one check,
// or with "" those that are about the bus and not the machine, each as a line.
func (b bench) findings(status int, check string) (lines []string) {
	b.t.Helper()
	p := b.start("doctor --json")
	require.Equal(b.t, status, p.Wait())
	for _, f := range decode[[]doctor.Finding](b.t, p.Stdout()) {
		if f.Check == check || check == "" && f.Severity != doctor.Note && f.Check != "small socket buffers" {
			lines = append(lines, fmt.Sprintf("%s %s: %s: %s; %s", f.Severity, f.Check, f.Subject, f.Cause, f.Fix))
		}
	}
	return lines
}

func assertMatches(t *testing.T, lines []string, patterns ...string) {
	t.Helper()
	assert.Len(t, lines, len(patterns))
	for _, pattern := range patterns {
		assert.True(t, slices.ContainsFunc(lines, regexp.MustCompile(pattern).MatchString), "no %s in %q", pattern, lines)
	}
}

func serve[T any](n *wrapper.Node, service string, opts ...wrapper.Option) {
	must(wrapper.NewServer(n, service, func(_ context.Context, m T) (T, error) { return m, nil }, opts...))
}

func TestDoctorFindsEachFaultOfABus(t *testing.T) {
	type Other struct {
		Seq     int32
		Celsius float32
	}
	type opts = []wrapper.Option
	b := newBench(t)
	a, z := b.node("a"), b.node("z")
	msgpack, json := wrapper.WithCodec(adapters.Msgpack()), wrapper.WithCodec(adapters.JSON())
	for topic, ends := range map[string][2]opts{
		"sound":       {{wrapper.WithDurability(), wrapper.WithDeadline(time.Hour)}, {wrapper.WithReliability(false)}},
		"reliability": {{wrapper.WithReliability(false)}, nil},
		"durability":  {nil, {wrapper.WithDurability()}},
		"deadline":    {{wrapper.WithDeadline(time.Hour)}, {wrapper.WithDeadline(time.Minute)}},
		"liveliness":  {nil, {wrapper.WithLiveliness(wrapper.Liveliness{Lease: time.Hour, Manual: true})}},
		"ownership":   {{wrapper.WithExclusiveOwnership(1)}, nil},
		"version":     {{wrapper.WithRepresentation(wrapper.XCDR2)}, {wrapper.WithRepresentation(wrapper.XCDR1)}},
		"history":     {{msgpack}, {msgpack, wrapper.WithDurability()}},
		"codec":       {{msgpack}, {json}},
		"wire":        {{msgpack}, nil},
		"partition":   {{wrapper.WithPartition("left")}, {msgpack}},
	} {
		must(wrapper.NewPublisher[Temperature](a, topic, ends[0]...))
		inbox[Temperature](z, topic, ends[1]...)
	}
	must(wrapper.NewPublisher[Other](a, "layout", wrapper.WithTypeName("Temperature")))
	inbox[Temperature](z, "layout")
	inbox[Temperature](z, "layout")
	must(wrapper.NewPublisher[Other](a, "room/temperature"))
	b.example("typed/subscriber").Expect("listening")
	must(wrapper.NewPublisher[Other](a, "hall/door", msgpack))
	inbox[Other](z, "hall/dor", msgpack)
	b.Start("legacy", "hall", "attic/").Expect("ready")
	for _, n := range []*wrapper.Node{a, z} {
		serve[Other](n, "twice")
		serve[Other](n, "spare", msgpack)
	}
	must(wrapper.NewClient[Other, Other](z, "absent"))
	serve[Other](a, "reply")
	must(wrapper.NewClient[Other, Temperature](z, "reply"))

	assertMatches(t, b.findings(1, ""),
		`^fault QoS mismatch: reliability: the publisher in a \(pid \d+\) is best-effort, and the subscriber in z .*SetReliability`,
		`^fault QoS mismatch: durability: .*is volatile.*SetDurability`,
		`^fault QoS mismatch: deadline: .*1h0m0s.*1m0s`,
		`^fault QoS mismatch: liveliness: .*has no liveliness lease`,
		`^fault QoS mismatch: liveliness: .*asks for manual liveliness`,
		`^fault QoS mismatch: ownership: .*has exclusive ownership.*WithExclusiveOwnership`,
		`^fault QoS mismatch: version: .*writes XCDR2.*asks for XCDR1.*WithRepresentation`,
		`^warning QoS mismatch: history: .*only new messages`,
		`^fault codec mismatch: codec: .*uses msgpack.*uses json`,
		`^fault wire mismatch: wire: .*ddsbus bridge`,
		`^warning no publisher: partition: .*in partition "left", not ""`,
		`^fault layout mismatch: layout: .*"float Celsius".*"double Celsius" \(2 pairs in all\)`,
		`^fault type mismatch: room/temperature: .*type Other, and the subscriber in display .*type Temperature`,
		`^warning no subscriber: hall/door`,
		`^warning no publisher: hall/dor: .*did you mean "hall/door"`,
		`^warning no publisher: hall: .*ZeroMQ would have given it "hall/door"`,
		`^warning no publisher: attic/\*`,
		`^fault duplicate servers: twice`,
		`^warning duplicate servers: spare`,
		`^fault no server: absent`,
		`^fault type mismatch: reply: .*type Other.*type Temperature`,
	)
}

// A restated is the encoding of Temperature, with other claims about the type.
type restated struct {
	*dynamic.Type
	info cdr.TypeInfo
}

func (r restated) Info() cdr.TypeInfo { return r.info }

func TestDoctorFindsTypesThatDifferInKeyOrHash(t *testing.T) {
	b := newBench(t)
	node := b.node("n")

	type Gauge struct {
		ID  int32
		Bar float64
	}
	b.WithEnv(testenv.CycloneOnLoopback).Exec(testenv.BuildCyclone(t, "testdata/gauge.c", "testdata/gauge.idl")).Expect("latched")
	inbox[Gauge](node, "gauge", wrapper.WithTypeName("plant::Gauge"))

	// Like a ROS 2 node's, these ends tell a hash and no layout.
	hashed := func(hash string) wrapper.Option {
		return wrapper.WithEncoding[dynamic.Message](restated{must(dynamic.TypeOf[Temperature]()), cdr.TypeInfo{Name: "Temperature", Hash: hash}})
	}
	for topic, hash := range map[string]string{"same": "RIHS01_aa", "other": "RIHS01_bb"} {
		must(wrapper.NewPublisher[dynamic.Message](node, topic, hashed("RIHS01_aa")))
		inbox[dynamic.Message](node, topic, hashed(hash))
	}
	assertMatches(t, b.findings(1, ""),
		`^fault type mismatch: gauge: .*plant::Gauge with a key, and the subscriber in n .*plant::Gauge without a key; build both`,
		`^fault layout mismatch: other: .*the hash RIHS01_aa, and .*RIHS01_bb; build both`,
	)
}

func TestDoctorFindsSwappedFields(t *testing.T) {
	type fix struct{ Latitude, Longitude float64 }
	type swapped struct{ Longitude, Latitude float64 }
	b := newBench(t)
	node, name := b.node("n"), wrapper.WithTypeName("Fix")
	must(wrapper.NewPublisher[fix](node, "fix", name))
	inbox[swapped](node, "fix", name)
	assertMatches(t, b.findings(1, ""), `^fault layout mismatch: fix: .*with the field Latitude, and .*at another position; build both`)
}

func TestDoctorFindsEndsOnDifferentPorts(t *testing.T) {
	if !testenv.Isolate(t, testenv.Multicast) {
		return
	}
	b := newBench(t)
	node, msgpack := b.node("n"), wrapper.WithCodec(adapters.Msgpack())
	for topic, port := range map[string]int{"same": 5555, "other": 5556} {
		must(wrapper.NewPublisher[Temperature](node, topic, msgpack, wrapper.WithHost("127.0.0.1", 5555)))
		inbox[Temperature](node, topic, msgpack, wrapper.WithHost("127.0.0.1", port))
	}
	assertMatches(t, b.findings(0, ""), `^warning no publisher: other: .*gave SetHost the port 5555, not 5556; give both ends the same`)
}

func TestDoctorExplainsAKeystore(t *testing.T) {
	if !cyclone.HasSecurity {
		t.Skip("this Cyclone DDS has no DDS Security")
	}
	b, keys := newBench(t), filepath.Join(t.TempDir(), "keys")
	secure := b.withEnv("DDSBUS_KEYSTORE=" + keys)
	assertMatches(t, secure.findings(1, ""), `^fault cannot join: .*DDSBUS_KEYSTORE.*not a keystore`)

	b.run("keys", keys)
	assertMatches(t, secure.findings(0, "keystore"), `^note .*keys \(set by DDSBUS_KEYSTORE\): only programs with keys`)
	server := secure.example("typed/server")
	server.Expect("serving")
	assert.Empty(t, secure.findings(0, ""))

	b.run("keys", keys+"2")
	for _, outsider := range []bench{b, b.withEnv("DDSBUS_KEYSTORE=" + keys + "2")} {
		assertMatches(t, outsider.findings(0, ""), fmt.Sprintf(`^warning not heard: pid %d: .*keys from one keystore`, server.Pid()))
	}
}

func TestDoctorFailsForAWarningOnlyWhenStrict(t *testing.T) {
	b := newBench(t)
	b.example("typed/server").Expect("serving")
	b.start("topic echo nothing").ExpectLog("waiting")
	assert.Empty(t, b.findings(0, ""))
	b.example("typed/subscriber").Expect("listening")
	assert.Contains(t, b.run("doctor"), "WARNING no publisher: room/temperature\n")
	assert.Contains(t, b.fail("doctor --strict"), "0 faults")
}

func TestDoctorExplainsTheSettings(t *testing.T) {
	b := newBench(t)
	assertMatches(t, b.findings(0, "domain"), fmt.Sprintf(`%d \(set by DDSBUS_DOMAIN\)`, b.Domain))
	assertMatches(t, b.findings(0, "reach"), `this host only \(the default\): programs on other hosts cannot be heard; .*DDSBUS_NETWORK=lan`)
	assertMatches(t, b.withEnv("DDSBUS_NETWORK=wan").findings(1, ""), `^fault cannot join: .*DDSBUS_NETWORK is "wan"`)
	assertMatches(t, b.withEnv("CYCLONEDDS_URI=<Nonsense/>").findings(1, ""), `(?s)^fault bad CYCLONEDDS_URI: .*Nonsense: unknown element`)
	assertMatches(t, b.withEnv("CYCLONEDDS_URI=testdata/none.xml").findings(1, ""), `^fault bad CYCLONEDDS_URI: .*no such file`)
}

func TestDoctorExplainsAWiderReach(t *testing.T) {
	if !testenv.Isolate(t, testenv.Multicast) {
		return
	}
	b := newBench(t)
	assertMatches(t, b.withEnv("DDSBUS_PEERS=127.0.0.1").findings(0, "reach"), `^note .*127.0.0.1 \(set by DDSBUS_PEERS\): other hosts cannot be heard`)
	assertMatches(t, b.withEnv("DDSBUS_NETWORK=lan").findings(0, "reach"), `^warning .*\(set by DDSBUS_NETWORK\): no network interface`)
}

// The kernel's limit is the whole machine's, so a test cannot lower it.
func TestDoctorWarnsOfSmallSocketBuffers(t *testing.T) {
	report := must(wrapper.ResolveReach())
	report.SocketBuffer = 208 << 10
	found := doctor.Settings(&report, nil)
	assert.Equal(t, doctor.Warning, found[len(found)-1].Severity)
	assert.Contains(t, found[len(found)-1].Fix, "sysctl -w net.core.rmem_max=4194304")

	report.SocketBuffer = report.WantedSocketBuffer
	assert.Len(t, doctor.Settings(&report, nil), len(found)-1)
}

func TestDoctorSaysWhoIsNotHeard(t *testing.T) {
	b, elsewhere := newBench(t), testenv.NewBus(t)
	bench{elsewhere, t}.example("typed/server").Expect("serving")
	frozen := b.example("typed/server")
	frozen.Expect("serving")
	frozen.Signal(syscall.SIGSTOP)

	lines := b.findings(0, "not heard")
	assert.Contains(t, lines, fmt.Sprintf(
		"note not heard: domain %d: a program holds ports of that domain on this host; to join it, set DDSBUS_DOMAIN=%[1]d", elsewhere.Domain))
	assertMatches(t, slices.DeleteFunc(lines, func(line string) bool { return line[0] == 'n' }), "^warning .*frozen process")
}

func TestDoctorFindsAFastDDSClientThatOurServerRefuses(t *testing.T) {
	b := newBench(t)
	b.Exec(testenv.BuildFastDDS(t, testenv.Root(t, "tests/ros2/testdata/fastdds.cpp")), strconv.Itoa(b.Domain), "client").Expect("ready")
	add := func(context.Context, msgs.AddTwoInts_Request) (sum msgs.AddTwoInts_Response, err error) {
		return sum, nil
	}
	node := b.node("adder", wrapper.WithRos2(), wrapper.WithHostOnly())
	must(wrapper.NewServer(node, "add_two_ints", add))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var endpoints []wrapper.EndpointInfo
	require.NoError(t, node.WatchGraph(ctx, func(g wrapper.Graph) bool {
		endpoints = g.Endpoints
		return !slices.ContainsFunc(endpoints, func(e wrapper.EndpointInfo) bool { return e.Participant.Foreign && e.Role == wrapper.RoleClient })
	}))

	if cyclone.CheckInlineQoSVersion() == nil {
		p := b.withEnv("ROS_LOCALHOST_ONLY=1").start("doctor --ros2 --domain", strconv.Itoa(b.Domain))
		p.Wait()
		assert.Contains(t, p.Stdout(), "(set by --domain)")
		assert.NotContains(t, p.Stdout(), "ROS 2 service")
		assert.NotContains(t, fmt.Sprint(doctor.Bus(topology.New(endpoints))), "ROS 2 service")
	}
	for i := range endpoints { // as on another version of Cyclone, or on the last release
		endpoints[i].UserData = strings.ReplaceAll(endpoints[i].UserData, "headerless=1;", "")
	}
	found := slices.DeleteFunc(doctor.Bus(topology.New(endpoints)), func(f doctor.Finding) bool { return f.Check != "ROS 2 service" })
	require.Len(t, found, 2)
	assert.Equal(t, []doctor.Severity{doctor.Fault, doctor.Warning}, []doctor.Severity{found[0].Severity, found[1].Severity})
	assert.Equal(t, "/add_two_ints", found[0].Subject)
	assert.Regexp(t, `the server in /?adder .*cannot answer rmw_fastrtps, .* \(Fast DDS\)`, found[0].Cause)
	assert.Contains(t, found[0].Fix, "rmw_cyclonedds_cpp")
}

func TestDoctorSaysWhyThereIsNoSharedMemory(t *testing.T) {
	b := newBench(t)
	n := b.node("a")
	for topic, opts := range map[string][]wrapper.Option{"frames": nil, "map": {wrapper.WithDurability()}} {
		must(wrapper.NewPublisher[Temperature](n, topic, opts...))
		inbox[Temperature](n, topic)
	}
	limited := b
	limited.Bus = b.Under(testenv.Tool(t, "prlimit"), "--fsize=100000000")
	limited.example("typed/subscriber").Expect("listening")
	assertMatches(t, b.findings(0, "no shared memory"),
		`^warning no shared memory: .*pid \d+.*RLIMIT_FSIZE is 100000000`,
		`^note no shared memory: map: the publisher in a .* is durable`,
	)
}
