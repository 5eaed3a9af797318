package simulation

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// Attach implements shm.Transport. The memory is real, and a pipe stands for the socket.
func (p *process) Attach(ctx context.Context, to shm.StreamKey, offer shm.Offer) io.ReadCloser {
	receiver := p.network.findProcess(int(to.Peer[0]))
	if wakeup.WaitTimeout(ctx.Done(), time.Duration(receiver.index)*maxDelay) || !p.IsRunning() || !receiver.IsRunning() {
		return nil
	}
	near, far := net.Pipe()
	mapping, err := shm.NewMapping(offer, far)
	if err != nil {
		p.ReportFailure(err)
		return nil
	}
	receiver.Receivers.AddMapping(shm.StreamKey{Peer: p.Self.Prefix, Stream: to.Stream, Inbox: to.Inbox}, mapping)
	if _, err := near.Read(make([]byte, 1)); err != nil {
		return nil
	}
	return near
}

// ReportFailure implements shm.Transport.
func (p *process) ReportFailure(err error) { p.network.t.Error(err) }

// sharedCounts counts the descriptors and the announcements of all seeds.
var sharedCounts struct{ legacy, native atomic.Int64 }

func countShared(sample []byte) {
	packet, _ := wire.ParsePacket(sample)
	if packet.Kind == wire.PacketControls {
		for c := range wire.ParseControls(packet.Body) {
			if c.Kind == wire.ControlShared {
				sharedCounts.native.Add(1)
			}
		}
	} else if frames := wire.NewFrameReader(packet.Body); frames.Next() && frames.Flags&wire.FrameIsShared != 0 {
		sharedCounts.legacy.Add(1)
	}
}
