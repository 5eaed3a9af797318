package monitor

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

const sensorCount = 4

// A Recorder tallies the traffic of every sensor. It takes a whole subtree of topics, which no
// typed subscriber does, so it is the one part of the robot that stays on the legacy API.
type Recorder struct {
	state    state
	messages int
	bytes    map[string]int
}

func NewRecorder() (*Recorder, error) {
	r := &Recorder{bytes: map[string]int{}}
	sub := datacenter.MBApiFactory.CreateSubApi("recorder", r)
	sub.SubMsg(topics.Sensors)
	if !sub.Connect("recorder") {
		return nil, errors.New("recorder: cannot connect")
	}
	return r, nil
}

func (r *Recorder) OnRecvSubMsg(topic string, msg datacenter.STRING) {
	r.state.change(func() {
		r.messages++
		r.bytes[topic] += len(msg)
	})
}

// Summary waits for the given number of readings from each sensor, and describes them.
func (r *Recorder) Summary(readings int) (text string) {
	r.state.await(func() bool {
		text = fmt.Sprintf("recorder: %d messages, bytes by topic %v", r.messages, r.bytes)
		return r.messages >= readings*sensorCount
	})
	return text
}
