package bus

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file is the service protocol of rmw_fastrtps, whose requests and replies have no header. A
// request is known by its DDS writer and sequence number, which the reply names in its inline QoS.
// The request's own inline QoS names the client's reply reader, which then stands for the writer.

// headerless reports whether one end of a service follows that protocol. Whatever has the header
// is either Cyclone DDS or says so with its id.
func headerless(e *cyclone.Entity) bool {
	if e.GUID.Vendor() == cyclone.VendorCyclone {
		return false
	}
	userData := wire.UserData(e.QoS.UserData)
	_, _, isROS := ros2.NameOf(e.Topic)
	return isROS && userData.Get(wire.KeyService) == "" && userData.Get(wire.KeyClient) == ""
}

// getClientID returns what a server knows the client of a reply reader by, or "" if it has no id.
func getClientID(reader *cyclone.Entity) string {
	if headerless(reader) {
		return reader.GUID.String()
	}
	return wire.UserData(reader.QoS.UserData).Get(wire.KeyClient)
}

// parseHeaderlessRequest returns nil for a sample that cannot be answered.
func (n *nativeServer) parseHeaderlessRequest(a *receivequeue.Arrival) *Request {
	if err := n.participant.CheckFastDDSClients(); err != nil {
		n.ReportDrop(problem.HeaderlessClient, 1, "", err.Error())
		return nil
	}
	identity, ok := a.Sample.GetRequestIdentity(a.Writer.GUID)
	if !ok {
		n.ReportDrop(problem.HeaderlessClient, 1, "", "the request of "+a.Writer.GUID.String()+" names no reply reader, as one of rmw_fastrtps does")
		return nil
	}
	return &Request{
		Data: wire.Unwrap(a.Data, 0), caller: &caller{server: n.serving, id: identity.Reader.String(), identity: &identity},
		expires: a.ExpiresAt, sentAt: a.Stream.EstimateSendTime(a.Stamp),
	}
}

// A headerStripper is the writer of a ROS 2 client's requests. While it is on, it takes the header
// off each one, and remembers which call each of the writer's sequence numbers stands for.
type headerStripper struct {
	sendqueue.Writer
	guid    cyclone.GUID
	on      atomic.Bool
	written uint64 // the writer's last sequence number; a stream writes from one goroutine at a time

	mu   sync.Mutex
	runs []numberRun
}

// A numberRun is a stretch of calls that were all written. A new one starts after the stream drops some.
type numberRun struct{ sample, call uint64 }

// maxRuns bounds a headerStripper's memory. Replies to calls before these are ignored.
const maxRuns = 1024

// install puts h between a writer that has written nothing and its stream.
func (h *headerStripper) install(w *nativeWriter) {
	h.mu.Lock()
	h.guid = w.dds.GUID()
	h.mu.Unlock()
	h.Writer = w.dds
	w.stream.SetWriter(h)
}

// Write implements sendqueue.Writer.
func (h *headerStripper) Write(bytes []byte, samples []cyclone.Sample) (int, error) {
	if !h.on.Load() {
		n, err := h.Writer.Write(bytes, samples)
		h.written += uint64(n)
		return n, err
	}
	for i, s := range samples {
		request := bytes[s.Offset:][:s.Size]
		header, _ := wire.ParseNativeHeader(request)
		h.expect(h.written+1, header.Seq) // first, since the reply may come before Write returns
		s.Offset, s.Size = 0, s.Size-wire.CallHeaderSize
		if n, err := h.Writer.Write(wire.Unwrap(request, wire.CallHeaderSize), []cyclone.Sample{s}); n == 0 {
			return i, err
		}
		h.written++
	}
	return len(samples), nil
}

func (h *headerStripper) expect(sample, call uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.runs); n == 0 || call-h.runs[n-1].call != sample-h.runs[n-1].sample {
		h.runs = append(h.runs[max(n-maxRuns, 0):], numberRun{sample, call})
	}
}

// callOf returns the number of the call that a reply answers, or 0 if it is another client's.
func (h *headerStripper) callOf(request cyclone.Identity) uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, run := range slices.Backward(h.runs) {
		if request.Writer == h.guid && request.Seq >= run.sample {
			return run.call + request.Seq - run.sample
		}
	}
	return 0
}
