// Package localization works out the robot's pose from its sensors.
package localization

import (
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	bus "github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// A filter is the SPI of both the subscriber and the server.
type filter struct {
	poses  bus.IPubApi
	resets bus.IServiceServerApi

	mu       sync.Mutex
	pose     msgs.Pose
	rejected int
}

func Start() error {
	f := new(filter)
	f.poses = bus.Create[bus.IPubApi]("pose")
	f.resets = bus.Create[bus.IServiceServerApi]("pose_reset", f)
	sensors := bus.Create[bus.ISubApi]("pose_sensors", f)
	sensors.SubMsg(topics.Imu)
	sensors.SubMsg(topics.Odometry)

	ok := f.poses.Connect(topics.Pose) && f.resets.Connect(topics.ResetPose) && sensors.Connect("localization")
	if !ok {
		return errors.New("localization: cannot connect")
	}
	return nil
}

func (f *filter) OnRecvSubMsg(topic string, msg bus.STRING) {
	f.mu.Lock()
	defer f.mu.Unlock()

	switch topic {
	case topics.Imu:
		var imu msgs.Imu
		if err := msgpack.Unmarshal([]byte(msg), &imu); err != nil {
			f.rejected++
			return
		}
		f.pose.Heading = imu.Heading
	case topics.Odometry:
		var odom msgs.Odometry
		if err := msgpack.Unmarshal([]byte(msg), &odom); err != nil {
			f.rejected++
			log.Printf("localization: %d readings rejected, the last on %s: %v", f.rejected, topic, err)
			return
		}
		f.pose.Tick = odom.Tick
		f.pose.X += odom.Moved.X
		f.pose.Y += odom.Moved.Y
		f.publish()
	}
}

func (f *filter) publish() {
	data, err := msgpack.Marshal(f.pose)
	if err != nil {
		log.Printf("localization: %v", err)
		return
	}
	if !f.poses.PubMsg(topics.Pose, string(data)) {
		log.Printf("localization: pose %d lost", f.pose.Tick)
	}
}

func (f *filter) OnRequest(msg bus.STRING, ctx *bus.RequestContext) {
	var at msgs.Point
	if msgpack.Unmarshal([]byte(msg), &at) != nil {
		return
	}
	f.mu.Lock()
	f.pose.Point = at
	f.mu.Unlock()

	ack, _ := msgpack.Marshal(msgs.Ack{Text: fmt.Sprintf("starting at %v", at)})
	f.resets.RepMsg(string(ack), ctx)
}
