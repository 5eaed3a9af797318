package contract

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", "6")
	testenv.Main(m, testenv.Roles{"peer": runPeer})
}

// patience is how long anything may take that has no promised time.
const patience = time.Minute

// An api is a way to use the bus.
type api string

const (
	legacy api = "legacy" // package datacenter
	codec  api = "codec"  // package wrapper on the legacy wire
	native api = "native" // package wrapper on the native wire
)

// A pair is the APIs of a sender and its receiver.
type pair struct{ from, to api }

func (p pair) String() string { return fmt.Sprintf("%s-%s", p.from, p.to) }

var (
	likePairs   = []pair{{legacy, legacy}, {codec, codec}, {native, native}}
	legacyPairs = []pair{{legacy, legacy}, {codec, codec}, {legacy, codec}, {codec, legacy}}
	allPairs    = append([]pair{{native, native}}, legacyPairs...)
	typedPairs  = likePairs[1:]
	// mixedPairs has each API on each end once, for the tests that cost the most.
	mixedPairs = []pair{{legacy, codec}, {codec, legacy}, {native, native}}
)

// A scene is a bus of its own, on which a test starts peers.
type scene struct {
	*testing.T
	pair
	languages
	bus *testenv.Bus
}

// across runs a test for each pair, in parallel.
func across(t *testing.T, pairs []pair, test func(s scene)) {
	t.Parallel()
	for _, p := range pairs {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			test(newScene(t, p))
		})
	}
}

// atFullSpeed starts peers without the race detector, for tests of sheer number. It slows them many
// times over, which also hides the faults that only speed brings out.
func (s scene) atFullSpeed() scene {
	s.bus = s.bus.WithoutRace()
	return s
}

// withLongLease starts peers with a lease that a frozen one does not exceed, however long the test's
// next step takes on a loaded machine.
func (s scene) withLongLease() scene {
	s.bus = s.bus.WithEnv("CYCLONEDDS_URI=<Discovery><LeaseDuration>120s</LeaseDuration></Discovery>")
	return s
}

// A process is a peer, as the test sees it.
type process struct {
	*testenv.Process
	t    *testing.T
	made int
}

func (s scene) start() *process { return s.startPeer(s.fromCpp) }

// Each of these opens an endpoint in a new process.
func (s scene) publisher(c config) *remote { return s.start().open(wrapper.RolePublisher, s.from, c) }
func (s scene) subscriber(c config) *remote {
	return s.startPeer(s.toCpp).open(wrapper.RoleSubscriber, s.to, c)
}
func (s scene) client(c config) *remote { return s.start().open(wrapper.RoleClient, s.from, c) }
func (s scene) server(c config) *remote {
	return s.startPeer(s.toCpp).open(wrapper.RoleServer, s.to, c)
}

// tell sends an order and does not wait for its report.
func (p *process) tell(o order) {
	p.t.Helper()
	line, err := json.Marshal(o)
	require.NoError(p.t, err)
	p.Send(string(line))
}

// report returns the report on the oldest order that has had none.
func (p *process) report() (r report) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.Line()), &r))
	require.Empty(p.t, r.Faults, "%v", p)
	return r
}

// succeed is report for an order that must not fail.
func (p *process) succeed() report {
	p.t.Helper()
	r := p.report()
	require.Empty(p.t, r.Error, "%v", p)
	return r
}

// plan orders an endpoint and does not wait for it.
func (p *process) plan(role wrapper.Role, a api, c config) *remote {
	p.t.Helper()
	p.made++
	r := &remote{p, fmt.Sprint(role, p.made)}
	c.Role, c.API = role, a
	r.begin(order{Do: opOpen, Config: c})
	return r
}

func (p *process) open(role wrapper.Role, a api, c config) *remote {
	p.t.Helper()
	r := p.plan(role, a, c)
	p.succeed()
	return r
}

// expectProblem waits for a log record that has the words, a topic and a fix.
func (p *process) expectProblem(words string) {
	p.t.Helper()
	p.ExpectLog(words)
	assert.Regexp(p.t, words+`.* topic=\S+.* fix=\S+`, p.Stderr())
}

// A remote is an endpoint in a peer.
type remote struct {
	*process
	name string
}

func (r *remote) begin(o order) {
	r.t.Helper()
	o.Endpoint = r.name
	r.tell(o)
}

func (r *remote) try(o order) report {
	r.t.Helper()
	r.begin(o)
	return r.report()
}

func (r *remote) do(o order) report {
	r.t.Helper()
	r.begin(o)
	return r.succeed()
}

func (r *remote) look() report { r.t.Helper(); return r.do(order{Do: opLook}) }
func (r *remote) stop() report { r.t.Helper(); return r.do(order{Do: opStop}) }
func (r *remote) release()     { r.t.Helper(); r.do(order{Do: opRelease}) }

func (r *remote) publish(count, size int) report {
	r.t.Helper()
	return r.do(order{Do: opPublish, Count: count, Size: size})
}

// call makes one synchronous call, which may fail.
func (r *remote) call(v verb, timeout time.Duration) report {
	r.t.Helper()
	return r.try(order{Do: opCall, Count: 1, Verb: v, Timeout: timeout})
}

// until returns the first report that is as wanted.
func (r *remote) until(what string, wanted func(report) bool) report {
	r.t.Helper()
	for start := time.Now(); ; time.Sleep(min(time.Millisecond+time.Since(start)/10, 100*time.Millisecond)) {
		now := r.look()
		if wanted(now) {
			return now
		}
		require.Less(r.t, time.Since(start), patience, "waiting for %s of %v to have %s: %+v", r.name, r, what, now)
	}
}

// handled waits until the endpoint's callback has begun for count messages, requests or outcomes.
func (r *remote) handled(count int) report {
	r.t.Helper()
	return r.until(fmt.Sprint("handled ", count), func(now report) bool { return now.Handled >= count })
}

// reached waits for the message with that number.
func (r *remote) reached(seq int) report {
	r.t.Helper()
	return r.until(fmt.Sprint("reached ", seq), func(now report) bool { return now.Last >= seq })
}

// expectAll checks that exactly count messages come, with none missing.
func (r *remote) expectAll(count int) {
	r.t.Helper()
	got := r.until(fmt.Sprint("handled ", count), func(now report) bool { return now.Handled >= count || now.Missing > 0 })
	require.Zero(r.t, got.Missing, "%+v", got)
	require.Equal(r.t, count, got.Handled)
	require.Zero(r.t, got.Stats.Dropped)
}

// matched waits until a publisher has been told of count subscriptions.
func (r *remote) matched(count int) *remote {
	r.t.Helper()
	r.until(fmt.Sprint(count, " subscribers"), func(now report) bool { return now.Subscribers == count })
	return r
}

// answered calls until a client has found a server that is alive.
func (r *remote) answered() {
	r.t.Helper()
	r.until("a reply", func(report) bool { return r.call(echo, time.Second).Error == "" })
}
