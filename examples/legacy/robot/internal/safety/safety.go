// Package safety slows the robot down beside a rack.
package safety

import (
	"errors"
	"log"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	. "github.com/ddsbus/ddsbus/compat/datacenter" //nolint:staticcheck // ported from C++ that said "using namespace"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/params"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

const clearance = 1.2

type scanSpi struct {
	nearest chan<- float32
}

func (s *scanSpi) OnRecvSubMsg(topic string, msg STRING) {
	scan := &msgs.Scan{}
	if err := msgpack.Unmarshal([]byte(msg), scan); err != nil {
		s.nearest <- 0 // blind, so assume the worst
		return
	}
	s.nearest <- slices.Min(scan.Ranges)
}

// A gate pairs each command with the scan of the same tick.
type gate struct {
	out       IPubApi
	nearest   <-chan float32
	slowSpeed float64
	slowed    bool
}

func (g *gate) OnRecvSubMsg(topic string, msg STRING) {
	if topic != topics.WantedVel {
		return
	}
	var cmd msgs.Twist
	if err := msgpack.Unmarshal([]byte(msg), &cmd); err != nil {
		log.Println("safety: bad command:", err)
		return
	}

	tooClose := <-g.nearest < clearance
	if tooClose {
		cmd.Speed = min(cmd.Speed, g.slowSpeed)
		if !g.slowed {
			events.Logf("safety: slowing down at tick %d", cmd.Tick)
		}
	}
	g.slowed = tooClose

	safe, err := msgpack.Marshal(cmd)
	if err != nil {
		log.Println("safety:", err)
		return
	}
	g.out.PubMsg(topics.SafeVel, STRING(safe))
}

func Start() error {
	slow, err := params.Get("slow_speed")
	if err != nil {
		return err
	}
	nearest := make(chan float32, 1)

	var (
		out      = Create[IPubApi]("safety_out")
		scans    = Create[ISubApi]("safety_scans", &scanSpi{nearest})
		commands = Create[ISubApi]("safety_commands", &gate{out: out, nearest: nearest, slowSpeed: slow.Number})
	)
	scans.SubMsg(topics.Scan)
	commands.SubMsg(topics.WantedVel)
	if out.Connect("safety") && scans.Connect("safety") && commands.Connect("safety") {
		return nil
	}
	return errors.New("safety: cannot connect")
}
