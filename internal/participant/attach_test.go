package participant

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// The test holds the socket of a peer that DDS has reported, and sends that peer's controls.
func TestUnconfirmedConnectionIsPassedNothing(t *testing.T) {
	p, err := Acquire(netconfig.Scope{Domain: testenv.Domain(t), Range: netconfig.RangeIsolated}, slog.Default())
	require.NoError(t, err)
	defer p.Release()
	guid := cyclone.GUID([]byte(rand.Text()))
	p.Cache.Found(&cyclone.Entity{Kind: cyclone.KindParticipant, Handle: 1, GUID: guid, QoS: cyclone.QoS{UserData: string(p.Self.UserData)}})
	other := p.Cache.GetPeer(guid.Prefix())
	// A connection that is wrongly trusted would go on within this time.
	const silenceTime = 100 * time.Millisecond
	expectSilence := func(conn net.Conn) {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(silenceTime)))
		_, err := conn.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.NoError(t, conn.SetReadDeadline(time.Time{}))
	}

	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: wire.GetAttachAddress(other.Prefix)})
	require.NoError(t, err)
	defer listener.Close()
	pool := shm.NewPool(p.hooks.Transport)
	defer pool.Close()
	pool.Prepare(shm.StreamKey{Peer: other.Prefix})
	fromSender, err := listener.AcceptUnix()
	require.NoError(t, err)
	defer fromSender.Close()
	var encoded [wire.AttachRequestSize]byte
	_, err = io.ReadFull(fromSender, encoded[:])
	require.NoError(t, err)
	request := wire.ParseAttachRequest(encoded)
	proof := request.ComputeProof(p.Self.UserData)
	p.hooks.HandleConfirmation(p.Self, wire.Control{Kind: wire.ControlConfirmReceiver, Count: proof})
	p.hooks.HandleConfirmation(other, wire.Control{Kind: wire.ControlConfirmReceiver, Count: proof + 1})
	expectSilence(fromSender)
	p.hooks.HandleConfirmation(other, wire.Control{Kind: wire.ControlConfirmReceiver, Count: proof})
	mapping, err := shm.ReceiveMapping(fromSender, request.AttachmentID)
	require.NoError(t, err)
	mapping.Close()
	mapping.Run(func() {})

	// A receiver that took the next byte for an offer would find no files with it, and close the connection.
	toReceiver, err := net.Dial("unix", wire.GetAttachAddress(p.Self.Prefix))
	require.NoError(t, err)
	defer toReceiver.Close()
	request.Sender = other.Prefix
	_, err = toReceiver.Write(append(request.Append(nil), 0))
	require.NoError(t, err)
	expectSilence(toReceiver)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) { // until the request has been read
			p.hooks.HandleConfirmation(other, wire.Control{Kind: wire.ControlConfirmSender, Count: request.ComputeProof(p.Self.UserData)})
		}
	}()
	_, err = toReceiver.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}
