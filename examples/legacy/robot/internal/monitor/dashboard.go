package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// subFunc lets a function be an SPI.
type subFunc func(topic string, msg datacenter.STRING)

func (f subFunc) OnRecvSubMsg(topic string, msg datacenter.STRING) { f(topic, msg) }

// A Dashboard holds the newest pose and battery state.
type Dashboard struct {
	state   state
	pose    msgs.Pose
	battery msgs.Battery
}

func NewDashboard() (*Dashboard, error) {
	d := &Dashboard{}

	battery := datacenter.MBApiFactory.CreateSubApi("dashboard_battery", subFunc(func(_ string, msg datacenter.STRING) {
		var b msgs.Battery
		if err := json.Unmarshal([]byte(msg), &b); err != nil {
			log.Printf("dashboard: %v", err)
			return
		}
		d.state.change(func() { d.battery = b })
	}))
	battery.SetDurability()
	battery.SubMsg(topics.Battery)

	poses := datacenter.MBApiFactory.CreateSubApi("dashboard_pose", d)
	poses.SetHighWaterMark(100)
	poses.SubMsg(topics.Pose)

	if !battery.Connect("dashboard") || !poses.Connect("dashboard") {
		return nil, errors.New("dashboard: cannot connect")
	}
	return d, nil
}

func (d *Dashboard) OnRecvSubMsg(_ string, msg datacenter.STRING) {
	var pose msgs.Pose
	if err := msgpack.Unmarshal([]byte(msg), &pose); err == nil {
		d.state.change(func() { d.pose = pose })
	}
}

// At waits for the news of a tick, and describes it.
func (d *Dashboard) At(tick int) (text string) {
	d.state.await(func() bool {
		text = fmt.Sprintf("dashboard: at %v, heading %.0f, battery %d%%", d.pose.Point, d.pose.Heading, d.battery.Percent)
		return d.pose.Tick >= tick && d.battery.Tick >= tick
	})
	return text
}
