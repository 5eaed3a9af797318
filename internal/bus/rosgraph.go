package bus

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A rosGraph is a participant's part in ROS 2's graph: it publishes the roster of the participant's
// nodes, and keeps everyone's. It exists while the participant has a ROS 2 node or endpoint.
type rosGraph struct {
	participant    *participant.Participant
	users          int // guarded by rosGraphs
	opened         monotime.Time
	usual          ros2.Form // for when no ROS 2 program is there to go by
	reader         *cyclone.Reader
	stopSoliciting func()
	// waitForDiscovery waits, the first time, for the ROS 2 programs that have been found to tell their
	// subscriptions. Fast DDS may be silent for a second before it does, so quiet is no sign.
	waitForDiscovery func()
	// writeMu is held while publishing, which reaches this graph's own reader.
	writeMu  sync.Mutex
	writer   *cyclone.Writer
	enrolled []*enrolment
	written  ros2.Form

	mu      sync.Mutex
	rosters map[cyclone.Handle]heardRoster // by writer
}

// A member is a ROS 2 node. A Node is several if its endpoints are given different node names.
type member struct {
	of              *Node
	namespace, name string
}

// An enrolment keeps a member in the roster, with some of its readers and writers.
type enrolment struct {
	member
	guids []ros2.GUID
}

type heardRoster struct {
	ros2.Roster
	form ros2.Form
	from *peer.Peer
}

var rosGraphs = struct {
	sync.Mutex
	open map[*participant.Participant]*rosGraph
}{open: map[*participant.Participant]*rosGraph{}}

// rosGraphOf returns nil unless the participant has a ROS 2 node or endpoint.
func rosGraphOf(p *participant.Participant) *rosGraph {
	rosGraphs.Lock()
	defer rosGraphs.Unlock()
	return rosGraphs.open[p]
}

func acquireROSGraph(p *participant.Participant) (*rosGraph, error) {
	rosGraphs.Lock()
	defer rosGraphs.Unlock()
	g := rosGraphs.open[p]
	if g == nil {
		g = &rosGraph{participant: p, opened: monotime.Now(), usual: ros2.UsualForm(), rosters: map[cyclone.Handle]heardRoster{}}
		g.waitForDiscovery = sync.OnceFunc(func() { _, _ = g.waitForGraph(context.Background()) })
		if err := g.open(); err != nil {
			return nil, status.WithCode(status.DDSError, err)
		}
		rosGraphs.open[p] = g
	}
	g.users++
	return g, nil
}

func (g *rosGraph) open() (err error) {
	kind := ros2.RosterType()
	topic := cyclone.Topic{Name: ros2.RosterTopic, Type: kind.Name}
	qos := cyclone.QoS{Reliable: true, Durable: true, Depth: 1, UserData: string(wire.NewUserData().With(wire.KeyTypeHash, kind.Hash))}
	if g.writer, err = g.participant.Node.NewWriter(topic, qos, cyclone.Listener{}); err != nil {
		return err
	}
	if g.reader, err = g.participant.Node.NewReader(topic, qos, cyclone.Listener{Sample: g.onRoster, Unmatched: g.onLeave}); err != nil {
		g.writer.Close()
		return err
	}
	reader := &nativeEnd{topic: topic.Name, kind: &discovery.Type{Name: kind.Name, Hash: kind.Hash}, qos: qos}
	g.stopSoliciting = solicitFastDDSHeartbeats(g.participant.Cache, g.participant.Node, reader)
	return nil
}

func (g *rosGraph) release() {
	rosGraphs.Lock()
	defer rosGraphs.Unlock()
	if g.users--; g.users == 0 {
		delete(rosGraphs.open, g.participant)
		g.stopSoliciting()
		g.reader.Close()
		g.writer.Close()
	}
}

// joinRoster lists a node in p's roster, with the given readers and writers, until leave is called.
func joinRoster(p *participant.Participant, of *Node, node *ros2.Node, guids []ros2.GUID) (leave func(), err error) {
	g, err := acquireROSGraph(p)
	if err != nil {
		return nil, err
	}
	g.writeMu.Lock()
	defer g.writeMu.Unlock()
	e := &enrolment{member{of, node.Namespace, node.Name}, guids}
	g.enrolled = append(g.enrolled, e)
	g.publish()
	return sync.OnceFunc(func() {
		defer g.release()
		g.writeMu.Lock()
		defer g.writeMu.Unlock()
		g.enrolled = slices.DeleteFunc(g.enrolled, func(other *enrolment) bool { return other == e })
		g.publish()
	}), nil
}

// publish writes the whole roster. The caller holds writeMu.
func (g *rosGraph) publish() {
	roster, indexes := ros2.Roster{Participant: g.participant.Self.GUID}, map[member]int{}
	for _, e := range g.enrolled {
		index, listed := indexes[e.member]
		if !listed {
			index, indexes[e.member] = len(roster.Nodes), len(roster.Nodes)
			roster.Nodes = append(roster.Nodes, ros2.RosterNode{Namespace: e.namespace, Name: e.name})
		}
		for _, guid := range e.guids {
			roster.Nodes[index].Add(guid)
		}
	}
	g.written = g.form()
	sample, _ := roster.Encode(g.written) // the names have been checked against its bounds
	write := func() {
		// A keep-last writer always has room, so this fails only once it is closed.
		_, _ = g.writer.Write(sample, []cyclone.Sample{{Stamp: time.Now().UnixNano(), Size: uint32(len(sample))}})
	}
	if cyclone.Delivering() { // perhaps for another domain, and a thread can be inside only one
		<-runInBackground(write)
	} else {
		write()
	}
}

// form follows the ROS 2 programs that are there. If they differ the long form wins: a newer reader
// takes it for an empty roster, whereas an older one takes part of the short form for a length.
func (g *rosGraph) form() ros2.Form {
	g.mu.Lock()
	defer g.mu.Unlock()
	form := g.usual
	for _, r := range g.rosters {
		if r.from.IsDDSBus || r.from.IsLost() {
			continue
		}
		if form = r.form; form == ros2.LongGIDs {
			break
		}
	}
	return form
}

// followForm publishes again if the form has changed. Cyclone's threads leave that to a goroutine.
func (g *rosGraph) followForm() {
	g.writeMu.Lock()
	defer g.writeMu.Unlock()
	if g.form() != g.written {
		g.publish()
	}
}

func (g *rosGraph) onRoster(a cyclone.Arrival) {
	_, from := g.participant.Cache.Resolve(a.Writer())
	if from == nil {
		return
	}
	sample, buf := g.participant.Receivers.Gather(a)
	roster, form, err := ros2.DecodeRoster(sample)
	if buf != nil {
		buf.Release()
	}
	if err != nil {
		g.participant.ReportMalformed(from, err)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	old, known := g.rosters[a.Writer()]
	g.rosters[a.Writer()] = heardRoster{roster, form, from}
	if !from.IsDDSBus && (!known || old.form != form) {
		go g.followForm()
	}
}

func (g *rosGraph) onLeave(writer cyclone.Handle) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.rosters, writer)
	go g.followForm()
}

const (
	// rosAnswerTime is how long ROS 2 programs get to answer a newcomer. Nothing tells how many
	// there are, even on this host, where they may have no fixed ports.
	rosAnswerTime = 300 * time.Millisecond
	// rosGraphTimeout bounds the wait for a graph that keeps changing, or has a frozen participant. It
	// outlasts Fast DDS's three seconds between heartbeats.
	rosGraphTimeout = 4 * time.Second
)

// ROSGraph returns ROS 2's graph, as a ROS 2 node sees it.
func (n *Node) ROSGraph(ctx context.Context) (ros2.Graph, error) {
	graph, err := n.rosGraph(ctx)
	return graph, status.Wrap("read the ROS 2 graph of", n.Name(), err)
}

func (n *Node) rosGraph(ctx context.Context) (ros2.Graph, error) {
	own := n.own.Load()
	if own == nil {
		return ros2.Graph{}, errNodeClosed
	}
	g := rosGraphOf(own.participant)
	if g == nil {
		return ros2.Graph{}, status.Errorf(status.InvalidArgument, "it is not a ROS 2 node: make it with WithRos2")
	}
	return g.waitForGraph(ctx)
}

// waitForGraph returns the graph once it is complete.
func (g *rosGraph) waitForGraph(ctx context.Context) (ros2.Graph, error) {
	earliest := g.opened
	if g.participant.Scope.Range != netconfig.RangeIsolated {
		earliest += rosAnswerTime
	}
	for start := monotime.Now(); ; {
		graph, complete := g.snapshot()
		if complete && monotime.Now() >= earliest || monotime.Now()-start >= rosGraphTimeout {
			return graph, nil
		}
		if wakeup.WaitTimeout(ctx.Done(), 20*time.Millisecond) {
			return ros2.Graph{}, status.CheckContext(ctx)
		}
	}
}

// snapshot also reports whether every ROS 2 participant's roster is there, and all that it names.
func (g *rosGraph) snapshot() (graph ros2.Graph, complete bool) {
	var rosters []ros2.Roster
	heard := map[*peer.Peer]bool{g.participant.Self: true}
	g.mu.Lock()
	for _, r := range g.rosters {
		if !r.from.IsLost() {
			rosters, heard[r.from] = append(rosters, r.Roster), true
		}
	}
	g.mu.Unlock()

	var entities []ros2.Entity
	peers, _ := g.participant.Cache.TakeSnapshot()
	found, complete := map[ros2.GUID]bool{}, true
	for _, p := range peers {
		complete = complete && (heard[p.Peer] || p.UserData.Get(wire.KeyEnclave) == "")
		for _, e := range p.Entities {
			found[e.GUID] = true
			entities = append(entities, ros2.Entity{
				GUID: e.GUID, Writer: e.Kind == cyclone.KindWriter, Topic: e.Topic, Type: e.Type,
				Hash: wire.UserData(e.QoS.UserData).Get(wire.KeyTypeHash),
			})
		}
	}
	missing := func(guid ros2.GUID) bool { return !found[guid] }
	for _, r := range rosters {
		for _, n := range r.Nodes {
			complete = complete && !slices.ContainsFunc(n.Readers, missing) && !slices.ContainsFunc(n.Writers, missing)
		}
	}
	return ros2.NewGraph(rosters, entities), complete
}
