package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestBadSettingsAreNamed(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	for _, c := range []struct{ variable, value, cause string }{
		{"DDSBUS_DOMAIN", "233", "not a number from 0 to 232"},
		{"DDSBUS_NETWORK", "wan", `not "host" or "lan"`},
		{"DDSBUS_PEERS", `10.0.0.1,"/><Peer address="x`, "is not a host name"},
		{"DDSBUS_PEERS", "robot.invalid", `peer "robot.invalid"`},
		{"DDSBUS_PEERS", "10.0.0.1:7400", "with no port"},
		{"DDSBUS_PEERS", "fe80::1", "IPv6 is not supported"},
		{"DDSBUS_PEERS", "192.168.001.020", "is not a host name"},
		{"DDSBUS_PEERS", "0.0.0.0", "of one host"},
		{"DDSBUS_PEERS", "239.255.0.1", "of one host"},
		{"DDSBUS_ENCLAVE", "/robot1", "DDSBUS_KEYSTORE is not set"},
		{"DDSBUS_INTERFACE", "wlan9", "this host has lo (127.0.0.1)"},
		{"DDSBUS_KEYSTORE", "/nowhere", "not a keystore"},
		{"CYCLONEDDS_URI", "file:///nowhere.xml", "no such file"},
		{"CYCLONEDDS_URI", "testdata/note.idl", "not XML"},
		{"CYCLONEDDS_URI", "<General><Colour>red</Colour></General>", "Colour: unknown element"},
		{"CYCLONEDDS_URI", "<General><FragmentSize>wide</FragmentSize></General>", "FragmentSize"},
		{"CYCLONEDDS_URI", "<Tracing></Tracing>,<General", "create domain"},
		{"CYCLONEDDS_URI", `<General><Interfaces><NetworkInterface name="wlan9"/></Interfaces></General>`, "wlan9: does not match"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv("DDSBUS_NETWORK", "lan")
			t.Setenv(c.variable, c.value)
			_, err := wrapper.NewNode("n")
			assert.ErrorContains(t, err, c.variable)
			assert.ErrorContains(t, err, c.cause)
		})
	}
}

func TestBadROSSettingsAreNamed(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	for _, c := range []struct{ variable, value string }{
		{"ROS_STATIC_PEERS", "robot.invalid"}, {"ROS_SECURITY_KEYSTORE", "/nowhere"}, {"ROS_SECURITY_ENCLAVE_OVERRIDE", "/nobody"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv("ROS_SECURITY_ENABLE", "true")
			t.Setenv("ROS_SECURITY_KEYSTORE", newKeystore(t, "/"))
			t.Setenv(c.variable, c.value)
			_, err := wrapper.NewNode("n", wrapper.WithRos2())
			assert.ErrorContains(t, err, c.variable)
		})
	}
}

func TestLastDomain(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	on := testenv.OwnBus(t).WithEnv("DDSBUS_DOMAIN=232")
	first := startAgent(t, on, "first")
	allTalk(t, first, startAgent(t, on, "second"))
	first.Finish()
	assert.NotContains(t, first.Stderr(), "failed", "it sent to ports that do not exist")
}

func TestUsersCycloneSettingsWork(t *testing.T) {
	t.Parallel()
	for _, uri := range []string{
		`<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>`,
		`<CycloneDDS><Domain><General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General></Domain></CycloneDDS>`,
		`<General><Interfaces><NetworkInterface name="${NO_NAME:-${NOR_THIS:-lo}}"/></Interfaces></General>`,
		`<Gen><Interfaces><Network addr='127.0.0.1'/></></>`,
		`<General><NetworkInterfaceAddress>lo</NetworkInterfaceAddress></General>`,
		`<Disc><Peers><Peer address="localhost"/></></>, <General><FragmentSize>1000B</FragmentSize></General>`,
	} {
		bus := testenv.NewBus(t)
		allTalk(t, startAgent(t, bus.WithEnv("CYCLONEDDS_URI="+uri), "configured"), startAgent(t, bus, "plain"))
	}
}

func TestOptionsComeBeforeVariables(t *testing.T) {
	t.Setenv("DDSBUS_NETWORK", " LAN\r")
	t.Setenv("DDSBUS_PEERS", "127.0.0.2, 127.0.0.3;")
	t.Setenv("DDSBUS_INTERFACE", "lo")
	report, err := wrapper.ResolveReach(wrapper.WithDomain(7))
	require.NoError(t, err)
	assert.Equal(t, wrapper.Setting{Value: "7", From: "WithDomain"}, report.Domain)
	assert.Equal(t, wrapper.Setting{Value: "LAN", From: "DDSBUS_NETWORK"}, report.Network)
	assert.Contains(t, report.CycloneConfig, `<Peer address="127.0.0.3"`)
	assert.Positive(t, report.SocketBuffer)

	report, err = wrapper.ResolveReach(wrapper.WithHostOnly())
	require.NoError(t, err)
	assert.Equal(t, wrapper.Setting{Value: "host", From: "WithHostOnly"}, report.Network)
	assert.NotContains(t, report.CycloneConfig, "127.0.0.3")
	assert.False(t, report.Networked)
}
