// Package monitor shows the operator what the robot does.
package monitor

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// A Console prints events, up to the last one.
type Console struct {
	sub   datacenter.ISubApi
	lines int
}

func NewConsole() (*Console, error) {
	c := &Console{}
	c.sub = datacenter.Create[datacenter.ISubApi]("console")
	c.sub.RegisterSpi(c)
	c.sub.SetKeepAll()
	c.sub.SubMsg(topics.Events)
	if !c.sub.Connect(topics.Events) {
		return nil, errors.New("console: cannot connect")
	}
	return c, nil
}

func (c *Console) OnRecvSubMsg(_ string, line datacenter.STRING) {
	c.lines++
	fmt.Printf("%2d %s\n", c.lines, line)
	if line == events.Last {
		c.sub.Stop()
	}
}

// Wait returns once the last event is printed.
func (c *Console) Wait() { c.sub.Join() }
