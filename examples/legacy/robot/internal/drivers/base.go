// Package drivers simulates the robot's hardware.
package drivers

import (
	"errors"
	"log"
	"math"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// A Base is the wheels, with the sensors that are mounted on them.
type Base struct {
	sensors  datacenter.IPubApi
	commands datacenter.ISubApi
	lidar    *Lidar

	mu       sync.Mutex
	tick     int
	position msgs.Point
}

func NewBase(start msgs.Point, lidar *Lidar) (*Base, error) {
	b := &Base{
		sensors:  datacenter.MBApiFactory.CreatePubApi("base_sensors"),
		lidar:    lidar,
		position: start,
	}
	b.commands = datacenter.MBApiFactory.CreateSubApi("base_commands", b)
	b.commands.SetLoopTimeout(10)
	b.commands.SubMsg(topics.SafeVel)
	if !b.sensors.Connect("base") || !b.commands.Connect("base") {
		return nil, errors.New("base: cannot connect")
	}
	return b, nil
}

// PowerOn sends the first sensor readings.
func (b *Base) PowerOn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report(msgs.Point{})
}

func (b *Base) OnRecvSubMsg(_ string, msg datacenter.STRING) {
	var cmd msgs.Twist
	if err := msgpack.Unmarshal([]byte(msg), &cmd); err != nil {
		log.Printf("base: bad command: %v", err)
		return
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	moved := msgs.Point{X: cmd.Direction.X * cmd.Speed, Y: cmd.Direction.Y * cmd.Speed}
	b.position.X += moved.X
	b.position.Y += moved.Y
	b.tick++
	b.report(moved)
}

func (b *Base) report(moved msgs.Point) {
	if !b.lidar.sweep(b.tick, b.position) {
		log.Print("base: scan lost")
	}
	drainBattery(b.tick)

	// Localization relies on the heading coming before the odometry of the same tick.
	imu, _ := msgpack.Marshal(msgs.Imu{Tick: b.tick, Heading: math.Atan2(moved.Y, moved.X) * 180 / math.Pi})
	b.sensors.PubMsg(topics.Imu, string(imu))

	odom := msgs.Odometry{Tick: b.tick, Moved: moved}
	if data, err := msgpack.Marshal(&odom); err == nil {
		b.sensors.PubMsg(topics.Odometry, string(data))
	}
}

// Tick returns the number of steps taken.
func (b *Base) Tick() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tick
}

func (b *Base) Close() {
	b.commands.Stop()
	b.commands.Join()
	b.sensors.Stop()
}
