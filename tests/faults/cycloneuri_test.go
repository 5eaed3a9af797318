package faults

import (
	"errors"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const networkURI = `<CycloneDDS><Domain Id="any">
  <General>
    <Interfaces><NetworkInterface name="eth0"/></Interfaces>
    <AllowMulticast>true</AllowMulticast>
  </General>
  <Discovery><Peers><Peer address="192.168.77.2"/></Peers></Discovery>
</Domain></CycloneDDS>`

func TestCycloneURINeverWidensReach(t *testing.T) {
	checkStaysOnItsHost(t, "CYCLONEDDS_URI="+networkURI)
}

func TestCycloneURIAddsNoInterface(t *testing.T) {
	checkStaysOnItsHost(t, lanMode, "DDSBUS_INTERFACE=inner", "CYCLONEDDS_URI="+networkURI)
}

func TestIgnoredCycloneSettingsAreLogged(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	a := startAgent(t, testenv.NewBus(t).WithEnv("CYCLONEDDS_URI="+networkURI), "configured")
	a.subscriber(native, "cmd")
	a.ExpectLog("Interfaces/NetworkInterface, General/AllowMulticast, Peers/Peer")
	a.ExpectLog("DDSBUS_NETWORK=lan")
}

func TestCycloneURIKeepsROSRules(t *testing.T) {
	t.Setenv("CYCLONEDDS_URI", networkURI)
	t.Setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
	report, err := wrapper.ResolveReach(wrapper.WithRos2())
	require.NoError(t, err)
	assert.True(t, report.Networked)
	assert.Empty(t, report.IgnoredSettings)

	report, err = wrapper.ResolveReach(wrapper.WithRos2(), wrapper.WithHostOnly())
	require.NoError(t, err)
	assert.False(t, report.Networked)
	assert.NotContains(t, report.CycloneConfig, "eth0")
}

func TestFirstMessagesArriveWithCommonROSSettings(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	for _, settings := range []string{
		`<Internal><Watermarks><WhcHigh>50kB</WhcHigh></Watermarks></Internal>`,
		`<Internal><Watermarks><WhcLow>3MB</WhcLow><WhcHigh>4MB</WhcHigh><WhcHighInit>3MB</WhcHighInit></Watermarks></Internal>`,
		`<Internal><SocketReceiveBufferSize min="128kB"/></Internal><General><MaxMessageSize>65500B</MaxMessageSize></General>`,
		`<Discovery><ParticipantIndex>none</ParticipantIndex></Discovery>`,
		`<Discovery><ParticipantIndex>0</ParticipantIndex><MaxAutoParticipantIndex>0</MaxAutoParticipantIndex></Discovery>`,
		`<Discovery><Ports><Base>2000</Base></Ports></Discovery>`,
		`<Compatibility><ManySocketsMode>none</ManySocketsMode></Compatibility>`,
		`<General><Transport>udp6</Transport></General>`,
		`<SharedMemory><Enable>true</Enable><LogLevel>info</LogLevel></SharedMemory>`,
	} {
		on := testenv.NewBus(t).WithEnv(`CYCLONEDDS_URI=<CycloneDDS><Domain Id="any">` + settings + `</Domain></CycloneDDS>`)
		subscriber, publisher := startAgent(t, on, "subscriber"), startAgent(t, on, "publisher")
		subs := []remote{subscriber.subscriber(legacy, "cmd"), subscriber.subscriber(native, "cmd")}
		for _, w := range wires {
			publisher.publisher(w, "cmd").send(3, 200_000)
		}
		publisher.Finish()
		for _, sub := range subs {
			sub.expect(from{"publisher": 3})
		}
		subscriber.Finish()
	}
}

func TestMonitorPortAnswers(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	const port = 5999
	on := testenv.NewBus(t).WithEnv(fmt.Sprintf("CYCLONEDDS_URI=<Internal><MonitorPort>%d</MonitorPort></Internal>", port))
	a := startAgent(t, on, "monitored")
	sub := a.subscriber(native, "cmd")

	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	require.NoError(t, err)
	state, err := io.ReadAll(conn)
	require.NoError(t, errors.Join(err, conn.Close())) // Cyclone 11.1 does not stop while a client is connected
	assert.Contains(t, string(state), sub.spec.Topic)
	a.Finish()
}
