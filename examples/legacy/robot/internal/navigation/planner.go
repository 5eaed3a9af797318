package navigation

import (
	"errors"
	"log"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// PublishMap offers the map to subscribers, including those that come later.
func PublishMap(m msgs.Map) error {
	pub := datacenter.MBApiFactory.CreatePubApi("map_server")
	pub.SetDurability()
	if !pub.Connect(topics.Map) {
		return errors.New("map server: cannot connect")
	}
	data, err := msgpack.Marshal(m)
	if err != nil {
		return err
	}
	if sent := pub.PubMsg(topics.Map, string(data)); !sent {
		return errors.New("map server: cannot publish")
	}
	return nil
}

// A mapCache keeps the first map that it receives.
type mapCache struct {
	once  sync.Once
	ready chan struct{}
	grid  *msgs.Map
}

func (c *mapCache) OnRecvSubMsg(_, payload string) {
	grid := new(msgs.Map)
	err := msgpack.Unmarshal([]byte(payload), grid)
	if err != nil {
		log.Printf("planner: bad map of %d bytes: %v", len(payload), err)
		return
	}
	c.once.Do(func() {
		c.grid = grid
		close(c.ready)
	})
}

type planner struct {
	maps   *mapCache
	server datacenter.IServiceServerApi
}

func StartPlanner() error {
	p := &planner{maps: &mapCache{ready: make(chan struct{})}}

	sub := datacenter.MBApiFactory.CreateSubApi("planner_map", p.maps)
	sub.SetDurability()
	if !sub.Connect(topics.Map) {
		return errors.New("planner: cannot connect")
	}
	sub.SubMsg(topics.Map)

	p.server = datacenter.MBApiFactory.CreateServiceServerApi("planner", nil)
	p.server.RegisterSpi(p)
	if !p.server.Connect(topics.Plan) {
		return errors.New("planner: cannot serve")
	}
	return nil
}

func (p *planner) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) {
	req := msgs.PlanRequest{}
	if err := msgpack.Unmarshal([]byte(msg), &req); err != nil {
		log.Printf("planner: bad request: %v", err)
		return
	}
	<-p.maps.ready
	plan := msgs.Plan{Waypoints: shortestPath(*p.maps.grid, req.From, req.To)}
	rsp, err := msgpack.Marshal(plan)
	if err != nil {
		log.Printf("planner: %v", err)
		return
	}
	p.server.RepMsg(string(rsp), ctx)
}

// shortestPath returns the squares from start to goal, both included, or nil if there is no way.
func shortestPath(grid msgs.Map, start, goal msgs.Point) []msgs.Point {
	seen := map[msgs.Point]bool{start: true}
	for paths := [][]msgs.Point{{start}}; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		at := path[len(path)-1]
		if at == goal {
			return path
		}
		for _, step := range []msgs.Point{{X: 1}, {Y: 1}, {X: -1}, {Y: -1}} {
			if next := (msgs.Point{X: at.X + step.X, Y: at.Y + step.Y}); grid.Free(next) && !seen[next] {
				seen[next] = true
				paths = append(paths, append(path[:len(path):len(path)], next))
			}
		}
	}
	return nil
}
