package netconfig

import (
	"cmp"
	"fmt"
	"html"
)

// requestedBufferSize is the socket receive buffer to ask the kernel for.
const requestedBufferSize = 4 << 20

// getHostWindow is how many bytes a sender may have on their way to a participant of this host. More than
// the socket buffer holds would be dropped, and sending it again is far slower than waiting.
func getHostWindow() int64 { return int64(min(getSocketBufferLimit(), requestedBufferSize) / 2) }

// formatWatermarks fixes how much unacknowledged data a writer may hold. Cyclone refuses watermarks
// that are out of order, so ours are never mixed with those of CYCLONEDDS_URI.
func (t *Transport) formatWatermarks() string {
	if t.user.setsOtherWatermarks {
		return ""
	}
	return fmt.Sprintf(`<Internal>
  <Watermarks><WhcHigh>%[1]s</WhcHigh><WhcHighInit>%[1]s</WhcHighInit><WhcAdaptive>false</WhcAdaptive></Watermarks>
</Internal>`, cmp.Or(html.EscapeString(t.user.whcHigh), fmt.Sprint(t.getWindow(), "B")))
}

// formatLoopbackTuning is Cyclone's configuration for a participant that never leaves this host. Its
// packet sizes and timers would harm a real network.
func (t *Transport) formatLoopbackTuning() string {
	// A large sample is best sent whole. But into a small buffer its tail is always lost, with the
	// heartbeat that would have it sent again, so there the reader has to ask for it piece by piece.
	firstBurst := ""
	if getSocketBufferLimit() < requestedBufferSize {
		firstBurst = "<MaxInitTransmit>0</MaxInitTransmit>"
	}
	// A participant that joins sends heartbeats to all others until the last has answered. Too short an
	// interval leaves them no CPU time to discover it, and too long a one delays its join by that much.
	heartbeatMilliseconds := max(40, len(t.EarlierPorts)*len(t.EarlierPorts)/60)
	return fmt.Sprintf(`<General>
  <MaxMessageSize>65500B</MaxMessageSize>
  <MaxRexmitMessageSize>65500B</MaxRexmitMessageSize>
  <FragmentSize>65000B</FragmentSize>
</General>,
<Internal>
  <SocketReceiveBufferSize max="%[1]dB"/>
  <BurstSize><MaxRexmit>%[2]dB</MaxRexmit>%[3]s</BurstSize>
  <MaxQueuedRexmitBytes>%[1]dB</MaxQueuedRexmitBytes>
  <MaxQueuedRexmitMessages>2000</MaxQueuedRexmitMessages>
  <HeartbeatInterval min="200us">%[4]dms</HeartbeatInterval>
  <AckDelay>0ms</AckDelay>
  <NackDelay>500us</NackDelay>
  <PreEmptiveAckDelay>1ms</PreEmptiveAckDelay>
  <PrimaryReorderMaxSamples>16384</PrimaryReorderMaxSamples>
  <SecondaryReorderMaxSamples>16384</SecondaryReorderMaxSamples>
  <WriterLingerDuration>0s</WriterLingerDuration>
</Internal>`, requestedBufferSize, getHostWindow(), firstBurst, heartbeatMilliseconds)
}
