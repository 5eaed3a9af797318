package faults

import (
	"cmp"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// An agent is the test's hold on a process that runs runAgent.
type agent struct {
	*testenv.Process
	t     *testing.T
	label string
}

func startAgent(t *testing.T, on *testenv.Bus, label string) *agent {
	t.Helper()
	return &agent{Process: on.Start("agent"), t: t, label: label}
}

func (a *agent) tell(o order) {
	a.t.Helper()
	line, err := json.Marshal(o)
	require.NoError(a.t, err)
	a.Send(string(line))
}

func (a *agent) hear() (r report) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.Line()), &r))
	return r
}

func (a *agent) try(o order) report {
	a.t.Helper()
	a.tell(o)
	return a.hear()
}

func (a *agent) do(o order) report {
	a.t.Helper()
	r := a.try(o)
	require.Empty(a.t, r.Err, "%s: %+v", a.label, o)
	return r
}

type option func(*spec)

func keepAll(s *spec) { s.KeepAll = true }

func durable(s *spec) { s.Durable = true }

func subtree(s *spec) { s.Subtree = true }

func setHost(ip string, port int) option { return func(s *spec) { s.IP, s.Port = ip, port } }

func labelled(label string) option { return func(s *spec) { s.Label = label } }

// connectOrder gives each wire its own topic, since one name on both is a mismatch.
func (a *agent) connectOrder(role discovery.Role, w wire, topic string, opts ...option) order {
	s := spec{Role: role, Wire: w, Topic: topic + "_" + string(w)}
	for _, opt := range opts {
		opt(&s)
	}
	s.Label = cmp.Or(s.Label, a.label)
	return order{Do: "connect", Spec: s}
}

// A remote is an endpoint in an agent.
type remote struct {
	*agent
	id   int
	spec spec
}

func (a *agent) connect(role discovery.Role, w wire, topic string, opts []option) remote {
	a.t.Helper()
	o := a.connectOrder(role, w, topic, opts...)
	return remote{a, a.do(o).ID, o.Spec}
}

func (a *agent) publisher(w wire, topic string, opts ...option) remote {
	a.t.Helper()
	return a.connect(discovery.RolePublisher, w, topic, opts)
}

func (a *agent) subscriber(w wire, topic string, opts ...option) remote {
	a.t.Helper()
	return a.connect(discovery.RoleSubscriber, w, topic, opts)
}

func (a *agent) server(w wire, service string, opts ...option) remote {
	a.t.Helper()
	return a.connect(discovery.RoleServer, w, service, opts)
}

func (a *agent) client(w wire, service string, opts ...option) remote {
	a.t.Helper()
	return a.connect(discovery.RoleClient, w, service, opts)
}

func (e remote) send(count, size int) {
	e.t.Helper()
	e.do(order{Do: "send", ID: e.id, Count: count, Size: size})
}

// stream publishes in the background until halt.
func (e remote) stream(size int, every time.Duration) {
	e.t.Helper()
	e.do(order{Do: "stream", ID: e.id, Count: math.MaxInt32, Size: size, Time: every})
}

func (e remote) halt() (sent uint64) {
	e.t.Helper()
	return e.do(order{Do: "halt", ID: e.id}).Sent
}

// call returns the label of the server that answered.
func (e remote) call(size int) string {
	e.t.Helper()
	return e.do(order{Do: "call", ID: e.id, Size: size, Time: patience / 2}).Reply
}

// tryCall returns that label, or "" if the call failed.
func (e remote) tryCall(timeout time.Duration) string {
	e.t.Helper()
	if r := e.try(order{Do: "call", ID: e.id, Size: 64, Time: timeout}); r.Err == "" {
		return r.Reply
	}
	return ""
}

func (e remote) report() report {
	e.t.Helper()
	return e.do(order{Do: "report", ID: e.id})
}

// await returns the first report that satisfies done. No note may be corrupt or repeated by then.
func (e remote) await(what string, done func(report) bool) report {
	e.t.Helper()
	for deadline := time.Now().Add(e.Timeout); ; time.Sleep(20 * time.Millisecond) {
		r := e.report()
		if r.Corrupt+r.Repeated > 0 || time.Now().After(deadline) {
			e.t.Fatalf("%+v, waiting for %s: %+v", e.spec, what, r)
		}
		if done(r) {
			return r
		}
	}
}

func (e remote) awaitSubscribers(n int) {
	e.t.Helper()
	e.await("its subscribers", func(r report) bool { return r.Matched == n })
}

// awaitNote waits until a sender's note of that number, or a later one, has come.
func (e remote) awaitNote(from string, seq uint64) report {
	e.t.Helper()
	return e.await("a note from "+from, func(r report) bool { return r.Last[from] >= seq })
}

// expect waits for the given numbers of notes from each sender, and allows no others.
func (e remote) expect(want map[string]uint64) {
	e.t.Helper()
	for from, count := range want {
		e.awaitNote(from, count)
	}
	require.Equal(e.t, want, e.report().From, "%+v", e.spec)
}

// from is a number of notes for each sender.
type from = map[string]uint64
