package participant

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// Under DDS Security, a participant that has lost a peer needs a new handshake. Cyclone 0.10 ignores that
// if the peer never noticed the loss, and plain announcements keep renewing the lease there without end.
// So participants also show that they are alive in a way that needs keys.

// A heartbeat deletes the peers on other hosts that are known and yet cannot be heard.
type heartbeat struct {
	participant *Participant
	writer      *cyclone.Writer
	lease       time.Duration

	mu sync.Mutex // a leaf
	// remaining is how much longer each may be silent. It is counted in beats, since the clock would also
	// count the time that this process was frozen.
	remaining map[*peer.Peer]time.Duration
}

// startHeartbeat does nothing without both security and a network.
func (p *Participant) startHeartbeat() (err error) {
	if p.Scope.Keystore == "" || !p.transport.MayUseNetwork() {
		return nil
	}
	h := &heartbeat{participant: p, lease: p.transport.GetLease(), remaining: map[*peer.Peer]time.Duration{}}
	if err := p.openReader(wire.HeartbeatTopic, wire.HeartbeatQoS, h.receive); err != nil {
		return err
	}
	if h.writer, err = p.Node.NewWriter(wire.HeartbeatTopic, wire.HeartbeatQoS, cyclone.Listener{}); err == nil {
		p.local.Go(h.run)
	}
	return err
}

// getSilenceTimeout lets the lease expire first wherever it can.
func getSilenceTimeout(lease time.Duration) time.Duration {
	return lease + max(lease/2, 2*netconfig.AnnounceInterval)
}

func (h *heartbeat) receive(from *peer.Peer, sample []byte, _ int64) {
	if len(sample) >= len(wire.CDRHeader)+4 {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.remaining[from] = getSilenceTimeout(time.Duration(binary.LittleEndian.Uint32(sample[len(wire.CDRHeader):])) * time.Millisecond)
	}
}

func (h *heartbeat) run() {
	defer h.writer.Close()
	beat := binary.LittleEndian.AppendUint32(slices.Clone(wire.CDRHeader[:]), uint32(h.lease.Milliseconds()))
	for !wakeup.WaitTimeout(h.participant.Self.Lost(), netconfig.AnnounceInterval) {
		_, _ = h.writer.Write(beat, []cyclone.Sample{{Size: uint32(len(beat))}}) // the next one will do
		for _, silent := range h.countBeat(h.participant.Cache.ListPeers()) {
			h.writer.Forget(silent.GUID)
		}
	}
}

// countBeat returns those of peers that have been silent for too long.
func (h *heartbeat) countBeat(peers []*peer.Peer) (silent []*peer.Peer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.remaining, func(p *peer.Peer, _ time.Duration) bool { return p.IsLost() })
	for _, p := range peers {
		if !p.IsDDSBus || p.SameHost || p.IsLost() {
			continue
		}
		remaining, isKnown := h.remaining[p]
		if !isKnown {
			remaining = getSilenceTimeout(h.lease)
		}
		if h.remaining[p] = remaining - netconfig.AnnounceInterval; remaining <= 0 {
			silent = append(silent, p)
		}
	}
	return silent
}
