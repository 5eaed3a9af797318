package participant

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file passes segments of shared memory between participants, over abstract Unix sockets.
//
// Any process of the network namespace can connect to such a socket, or bind one whose owner has died. So
// before a file is passed, each end confirms the connection's request through DDS, where a keystore
// authenticates it.

const (
	// handshakeTimeout bounds the wait for a peer, which may be frozen.
	handshakeTimeout = 10 * time.Second
	// maxAcceptedHandshakes bounds the file descriptors that unauthenticated connections can take.
	maxAcceptedHandshakes = 64
	acceptRetryDelay      = 100 * time.Millisecond
)

// An attacher is a participant's shm.Transport, and the socket on which it receives segments.
type attacher struct {
	participant *Participant
	awaited     sync.Map   // from confirmation to a channel that is closed when it arrives
	failures    chan error // for advertiseFailures
	listenOnce  sync.Once
}

// A confirmation is a control that proves which participant is at the other end of a connection.
type confirmation struct {
	from  *peer.Peer
	kind  wire.ControlKind
	proof uint64
}

// getSharedMemoryUserData says whether this process can use shared memory, and if not, why.
func getSharedMemoryUserData() wire.UserData {
	if err := shm.CheckSupport(); err != nil {
		return formatSharedMemoryError(err)
	}
	return wire.UserData("").With(wire.KeySharedMemory, "1")
}

func formatSharedMemoryError(err error) wire.UserData {
	return wire.UserData("").With(wire.KeySharedMemoryError, strings.ReplaceAll(err.Error(), ";", ","))
}

// ReportFailure implements shm.Transport.
func (a *attacher) ReportFailure(err error) {
	if limiter := &a.participant.limiter; limiter.Allow(problem.NoSharedMemory, "") {
		go slog.Info("ddsbus: "+problem.NoSharedMemory.String(), "cause", err)
		select {
		case a.failures <- err:
		default:
		}
	}
}

// advertiseFailures shows tools the last failure, until the participant closes. The participant's own
// user_data cannot change, so that of a marker has it.
func (a *attacher) advertiseFailures() {
	var marker *cyclone.Reader
	for p, markerQoS := a.participant, wire.InboxQoS; ; {
		var userData wire.UserData
		select {
		case err := <-a.failures:
			userData = formatSharedMemoryError(err)
		case <-p.Self.Lost():
		}
		if marker != nil && string(userData) == markerQoS.UserData {
			continue
		}
		if marker != nil {
			marker.Close()
		}
		if userData == "" {
			return
		}
		markerQoS.UserData = string(userData)
		marker, _ = p.Node.NewReader(wire.MarkerTopic, markerQoS, cyclone.Listener{}) // the failure has been logged
	}
}

func (a *attacher) handleConfirmation(from *peer.Peer, c wire.Control) {
	if arrived, ok := a.awaited.LoadAndDelete(confirmation{from, c.Kind, c.Count}); ok {
		close(arrived.(chan struct{}))
	}
}

// waitForConfirmation calls solicit, and reports whether the confirmation that answers it arrives.
func (a *attacher) waitForConfirmation(ctx context.Context, c confirmation, solicit func()) bool {
	arrived := make(chan struct{})
	if _, isDuplicate := a.awaited.LoadOrStore(c, arrived); isDuplicate {
		return false
	}
	defer a.awaited.CompareAndDelete(c, arrived)
	solicit()
	select {
	case <-arrived:
		return true
	case <-c.from.Lost():
	case <-ctx.Done():
	}
	return false
}

// runHandshake closes conn unless handshake succeeds before ctx ends, and within handshakeTimeout.
func runHandshake(ctx context.Context, conn net.Conn, handshake func(context.Context) bool) (isOpen bool) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return handshake(ctx) && keepOpen()
}

// Attach implements shm.Transport. A peer that is frozen or has gone is no failure to report, and one that
// cannot map the offer reports that itself.
func (a *attacher) Attach(ctx context.Context, to shm.StreamKey, offer shm.Offer) io.ReadCloser {
	self, receiver := a.participant.Self, a.participant.Cache.GetPeer(to.Peer)
	if receiver == nil || receiver.IsLost() {
		return nil
	}
	a.listenOnce.Do(a.listen)
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: wire.GetAttachAddress(to.Peer)})
	if err != nil {
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EAGAIN) {
			a.ReportFailure(err)
		}
		return nil
	}
	request := wire.AttachRequest{Sender: self.Prefix, Stream: to.Stream, Inbox: to.Inbox, AttachmentID: offer.AttachmentID}
	_, _ = rand.Read(request.Nonce[:]) // cannot fail
	proof := request.ComputeProof(self.UserData)
	receiver.Connect() // so that it opens while the receiver's does
	isAttached := runHandshake(ctx, conn, func(ctx context.Context) bool {
		sendRequest := func() { _, _ = conn.Write(request.Append(nil)) } // if it fails, so does the wait
		if !a.waitForConfirmation(ctx, confirmation{receiver, wire.ControlConfirmReceiver, proof}, sendRequest) {
			return false
		}
		receiver.Post(wire.Control{Kind: wire.ControlConfirmSender, Count: proof})
		return shm.SendOffer(conn, offer) == nil
	})
	if !isAttached {
		return nil
	}
	return conn
}

// listen accepts attachments until the participant closes. If it fails, so do they.
func (a *attacher) listen() {
	p := a.participant
	p.local.Go(a.advertiseFailures)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: wire.GetAttachAddress(p.Self.Prefix)})
	if err != nil {
		a.ReportFailure(err)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.local.Go(func() {
		<-p.Self.Lost()
		cancel()
		_ = listener.Close()
	})
	p.local.Go(func() {
		for slots := make(chan struct{}, maxAcceptedHandshakes); ctx.Err() == nil; {
			conn, err := listener.AcceptUnix()
			if err != nil {
				if !wakeup.WaitTimeout(ctx.Done(), acceptRetryDelay) { // as at the limit of open files
					a.ReportFailure(err)
				}
				continue
			}
			slots <- struct{}{}
			go func() {
				defer func() { <-slots }()
				a.accept(ctx, conn)
			}()
		}
	})
}

func (a *attacher) accept(ctx context.Context, conn *net.UnixConn) {
	var (
		request wire.AttachRequest
		mapping *shm.Mapping
	)
	runHandshake(ctx, conn, func(ctx context.Context) bool {
		var encoded [wire.AttachRequestSize]byte
		_, err := io.ReadFull(conn, encoded[:])
		if request = wire.ParseAttachRequest(encoded); err != nil || !a.authenticateSender(ctx, &request) {
			return false
		}
		mapping, err = shm.ReceiveMapping(conn, request.AttachmentID)
		if _, isDisconnected := errors.AsType[*net.OpError](err); err != nil && !isDisconnected {
			a.ReportFailure(err)
		}
		return err == nil
	})
	if mapping != nil { // if the connection has been closed, it ends at once
		a.participant.Receivers.AddMapping(shm.StreamKey{Peer: request.Sender, Stream: request.Stream, Inbox: request.Inbox}, mapping)
	}
}

func (a *attacher) authenticateSender(ctx context.Context, request *wire.AttachRequest) bool {
	sender, proof := a.participant.Cache.GetPeer(request.Sender), request.ComputeProof(a.participant.Self.UserData)
	confirm := func() { sender.Post(wire.Control{Kind: wire.ControlConfirmReceiver, Count: proof}) }
	return sender != nil && sender.SharesMemory && a.waitForConfirmation(ctx, confirmation{sender, wire.ControlConfirmSender, proof}, confirm)
}
