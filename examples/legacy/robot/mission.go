package main

import (
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// setInitialPose tells localization where the robot stands.
func setInitialPose(at msgs.Point) error {
	client := datacenter.Create[datacenter.IServiceClientApi]("initial_pose")
	defer client.Release()
	if ok := client.Connect(topics.ResetPose); !ok {
		return errors.New("mission: cannot connect to localization")
	}

	req, _ := msgpack.Marshal(at)
	var rsp string
	if !client.ReqMsgSync(string(req), &rsp, 3000) {
		return errors.New("mission: localization does not answer")
	}
	var ack msgs.Ack
	if err := msgpack.Unmarshal([]byte(rsp), &ack); err != nil {
		return err
	}
	events.Logf("mission: localization says %q", ack.Text)
	return nil
}

type mission struct {
	goals    []msgs.Goal
	finished chan error
}

// OnRspMsg gets the result of the goal whose index is requestID.
func (m *mission) OnRspMsg(msg datacenter.STRING, requestID uint64, ok bool) {
	goal := m.goals[requestID]
	if !ok {
		m.finished <- fmt.Errorf("mission: no result for %s", goal.Name)
		return
	}
	var result msgs.GoalResult
	if err := msgpack.Unmarshal([]byte(msg), &result); err != nil {
		m.finished <- err
		return
	}
	if result.Reached {
		events.Logf("mission: reached %s at tick %d", goal.Name, result.Tick)
	} else {
		events.Logf("mission: skipping %s: %s", goal.Name, result.Reason)
	}
	m.finished <- nil
}

func runMission(goals []msgs.Goal) error {
	m := &mission{goals: goals, finished: make(chan error, 1)}
	client := datacenter.MBApiFactory.CreateServiceClientApi("mission", m)
	client.EnableAsync(true)
	if !client.Connect(topics.GoTo) {
		return errors.New("mission: cannot connect to navigation")
	}
	defer datacenter.MBApiFactory.Release("mission")

	for i, goal := range goals {
		payload, err := msgpack.Marshal(&goal)
		if err != nil {
			return fmt.Errorf("mission: encode %s: %w", goal.Name, err)
		}
		if !client.ReqMsgAsync(datacenter.STRING(payload), uint64(i)) {
			return fmt.Errorf("mission: cannot send %s", goal.Name)
		}
		if err := <-m.finished; err != nil {
			return err
		}
	}
	return nil
}
