// Package peertest has peers without DDS, for tests of the packages above package peer.
package peertest

import (
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Remote is a peer whose connection records the controls that it is sent.
type Remote struct {
	*peer.Peer
	recorder *recorder
}

type recorder struct {
	mu       sync.Mutex
	controls []wire.Control
}

func (r *recorder) Write(packet []byte, _ []cyclone.Sample) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p, _ := wire.ParsePacket(packet); p.Kind == wire.PacketControls {
		r.controls = slices.AppendSeq(r.controls, wire.ParseControls(p.Body))
	}
	return 1, nil
}

func (*recorder) WaitForAcks(time.Duration) bool { return true }
func (*recorder) Close()                         {}

// HostUserData is that of the local participant. A peer that has it, and a pid, is a running process.
var HostUserData = wire.NewUserData().With(wire.KeyHost, "local").With(wire.KeyPIDNamespace, "1").With(wire.KeyResend, "1")

type runningProcess struct{ peer.Process }

func (runningProcess) IsRunning() bool          { return true }
func (runningProcess) Watch(_, _ func()) func() { return nil }

func newLocal(r *recorder) *peer.Local {
	local := &peer.Local{
		Dial: func(_ cyclone.Prefix, onMatch func()) (peer.Writer, error) {
			onMatch()
			return r, nil
		},
		FindProcess: func(int) peer.Process { return runningProcess{} },
	}
	local.NewPeer(cyclone.GUID{0xff, 0xff}, HostUserData)
	return local
}

// NewLocal returns a local participant whose peers accept every packet.
func NewLocal() *peer.Local { return newLocal(new(recorder)) }

// NewRemote returns a peer with the zero prefix and the largest window, which is lost when the test ends.
func NewRemote(t interface{ Cleanup(func()) }, userData wire.UserData) Remote {
	r := new(recorder)
	p := newLocal(r).NewPeer(cyclone.GUID{}, userData.WithNumber(wire.KeyWindow, wire.MaxWindow))
	t.Cleanup(func() {
		if !p.IsLost() {
			p.MarkLost()
		}
	})
	return Remote{p, r}
}

// ListControls returns the controls that have been posted to r: those of the given kinds, or else all.
func (r Remote) ListControls(kinds ...wire.ControlKind) []wire.Control {
	for r.HasConnection() && r.Connect().CountQueuedControlBytes() > 0 && !r.IsLost() {
		time.Sleep(time.Millisecond) // the connection is opening
	}
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.recorder.controls), func(c wire.Control) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, c.Kind)
	})
}
