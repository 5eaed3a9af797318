package drivers

import (
	"encoding/json"
	"errors"
	"log"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

var batteryPub = datacenter.Create[datacenter.IPubApi]("battery")

// InitBattery starts the battery gauge. It speaks JSON, for the web dashboard.
func InitBattery() error {
	batteryPub.SetDurability()
	if !batteryPub.SetDepth(1) {
		return errors.New("battery: bad depth")
	}
	connected := batteryPub.Connect(topics.Battery)
	if !connected {
		return errors.New("battery: cannot connect")
	}
	return nil
}

func drainBattery(tick int) {
	state := msgs.Battery{Tick: tick, Percent: 100 - 2*tick}
	if state.Percent == 70 {
		events.Logf("battery: down to %d%%", state.Percent)
	}
	text, err := json.Marshal(state)
	if err != nil {
		log.Printf("battery: %v", err)
		return
	}
	_ = batteryPub.PubMsg(topics.Battery, string(text))
}
