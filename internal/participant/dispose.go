package participant

import (
	"encoding/binary"
	"net"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// Cyclone keeps a killed participant until its lease expires. Its readers acknowledge nothing, so
// keep-all writers fill up and block, and no call of the API removes it. This file sends Cyclone
// the notice that the participant would have sent on closing.

const disposeRetryDelay = 40 * time.Millisecond

// appendDisposeMessage appends the RTPS message that disposes a participant: a DATA submessage of
// its SPDP writer, with only the key (RTPS 2.5, sections 8.5.3 and 9.4.5.4).
func appendDisposeMessage(to []byte, participant cyclone.GUID) []byte {
	const (
		dataSubmessage                      = 0x15
		littleEndian, hasInlineQoS, hasKey  = 0x01, 0x02, 0x08
		sentinel, participantGUID, statusID = 0x01, 0x50, 0x71
		disposed, unregistered              = 0x01, 0x02
		submessageSize, inlineQoSOffset     = 60, 16
	)
	to = append(to, 'R', 'T', 'P', 'S', 2, 1, 0x01, 0x10) // version 2.1, from Cyclone
	to = append(to, participant[:len(cyclone.Prefix{})]...)
	to = append(to, dataSubmessage, littleEndian|hasInlineQoS|hasKey, submessageSize, 0)
	to = append(to, 0, 0, inlineQoSOffset, 0)
	to = append(to, 0, 0, 0, 0, 0, 1, 0, 0xc2)                                        // to any reader, from the SPDP writer
	to = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(to, 1), 0) // sequence number 2^32, above any that it used
	to = append(to, statusID, 0, 4, 0, 0, 0, 0, disposed|unregistered, sentinel, 0, 0, 0)
	to = append(to, 0, 3, 0, 0, participantGUID, 0, byte(len(participant)), 0) // PL_CDR_LE
	return append(append(to, participant[:]...), sentinel, 0, 0, 0)
}

// sendDispose sends the notice to this participant's own data socket, where it queues behind the
// last samples of the exited peer.
func (p *Participant) sendDispose(exited *peer.Peer) {
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: p.sockets.DataPort})
	if err == nil {
		_, _ = conn.Write(appendDisposeMessage(nil, exited.GUID)) // the caller retries
		_ = conn.Close()
	}
}

// dispose removes an exited peer from Cyclone. It retries, as a full socket drops the notice.
func (p *Participant) dispose(exited *peer.Peer) {
	for delay := disposeRetryDelay; delay < netconfig.DefaultLease && p.Cache.GetPeer(exited.Prefix) == exited; delay *= 2 {
		if p.sockets.DataPort != 0 {
			p.sendDispose(exited)
		}
		if wakeup.WaitTimeout(p.Self.Lost(), delay) {
			return
		}
		// DDS Security accepts the notice only from the participant itself.
		if opened, _ := participants.open.Load(p.Scope); opened == p && (p.Scope.Keystore != "" || p.sockets.DataPort == 0) {
			p.advertWriter.Forget(exited.GUID)
		}
	}
}
