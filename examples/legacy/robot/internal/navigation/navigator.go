// Package navigation plans routes and follows them.
package navigation

import (
	"errors"
	"log"
	"math"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/params"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

const planTimeoutMs = 4000

// A Navigator takes one goal at a time, and replies when the robot is there.
type Navigator struct {
	poses    datacenter.ISubApi
	goals    datacenter.IServiceServerApi
	planner  datacenter.IServiceClientApi
	velocity datacenter.IPubApi
	maxSpeed float64

	mu     sync.Mutex
	pose   *msgs.Pose // nil while the robot moves
	goal   msgs.Goal
	caller *datacenter.RequestContext // nil without a goal
	route  []msgs.Point
}

func NewNavigator() (*Navigator, error) {
	speed, err := params.Get("max_speed")
	if err != nil {
		return nil, err
	}
	n := &Navigator{maxSpeed: speed.Number, velocity: newVelocityPublisher()}
	n.planner = datacenter.MBApiFactory.CreateServiceClientApi("nav_planner", nil)
	n.goals = datacenter.MBApiFactory.CreateServiceServerApi("nav_goals", goalSpi{n})
	n.poses = datacenter.MBApiFactory.CreateSubApi("nav_poses", poseSpi{n})

	switch {
	case !n.velocity.IsConnected():
		return nil, errors.New("navigator: cannot publish")
	case !n.planner.Connect(topics.Plan):
		return nil, errors.New("navigator: cannot reach the planner")
	case !n.goals.Connect(topics.GoTo):
		return nil, errors.New("navigator: cannot serve")
	case !n.poses.SubMsg(topics.Pose) || !n.poses.Connect(topics.Pose):
		return nil, errors.New("navigator: cannot subscribe")
	}
	return n, nil
}

func newVelocityPublisher() datacenter.IPubApi {
	pub := datacenter.MBApiFactory.CreatePubApi("nav_velocity")
	pub.SetDepth(5)
	pub.Connect(topics.WantedVel)
	return pub
}

func (n *Navigator) Close() {
	n.poses.Release()
	n.goals.Release()
	n.planner.Release()
	n.velocity.Release()
}

type poseSpi struct{ *Navigator }

func (s poseSpi) OnRecvSubMsg(topic string, msg datacenter.STRING) {
	var pose msgs.Pose
	if err := msgpack.Unmarshal([]byte(msg), &pose); err != nil {
		log.Printf("navigator: bad message on %s: %v", topic, err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pose = &pose
	s.advance()
}

type goalSpi struct{ nav *Navigator }

func (s goalSpi) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) {
	var goal msgs.Goal
	if err := msgpack.Unmarshal([]byte(msg), &goal); err != nil {
		log.Printf("navigator: bad goal: %v", err)
		return
	}
	s.nav.mu.Lock()
	defer s.nav.mu.Unlock()
	s.nav.goal, s.nav.caller, s.nav.route = goal, ctx, nil
	s.nav.advance()
}

// advance sends the next command, once there is both a goal and a fresh pose.
func (n *Navigator) advance() {
	if n.caller == nil || n.pose == nil {
		return
	}
	if n.route == nil {
		route, err := n.plan()
		if err != nil {
			n.finish(msgs.GoalResult{Reason: err.Error()})
			return
		}
		n.route = route
		events.Logf("navigator: %d m to %s", len(route)-1, n.goal.Name)
	}
	if n.route[0] == n.pose.Point {
		n.route = n.route[1:]
	}
	if len(n.route) == 0 {
		n.finish(msgs.GoalResult{Reached: true, Tick: n.pose.Tick})
		return
	}

	dx, dy := n.route[0].X-n.pose.X, n.route[0].Y-n.pose.Y
	distance := math.Hypot(dx, dy)
	cmd, _ := msgpack.Marshal(msgs.Twist{
		Tick:      n.pose.Tick,
		Direction: msgs.Point{X: dx / distance, Y: dy / distance},
		Speed:     min(distance, n.maxSpeed),
	})
	n.velocity.PubMsg(topics.WantedVel, string(cmd))
	n.pose = nil
}

func (n *Navigator) plan() ([]msgs.Point, error) {
	req, err := msgpack.Marshal(msgs.PlanRequest{From: n.pose.Point, To: n.goal.Target})
	if err != nil {
		return nil, err
	}
	var rsp datacenter.STRING
	ok := n.planner.ReqMsgSync(string(req), &rsp, planTimeoutMs)
	if !ok {
		return nil, errors.New("the planner does not answer")
	}
	var plan msgs.Plan
	if err := msgpack.Unmarshal([]byte(rsp), &plan); err != nil {
		return nil, err
	}
	if len(plan.Waypoints) == 0 {
		return nil, errors.New("no route")
	}
	return plan.Waypoints, nil
}

func (n *Navigator) finish(result msgs.GoalResult) {
	data, _ := msgpack.Marshal(result)
	if !n.goals.RepMsg(string(data), n.caller) {
		log.Printf("navigator: cannot report on %s", n.goal.Name)
	}
	n.caller = nil
}
