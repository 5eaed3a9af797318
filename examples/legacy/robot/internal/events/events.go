// Package events publishes lines of text for the operator.
package events

import (
	"errors"
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// Last is the final event of a run.
const Last = "shutting down"

var pub datacenter.IPubApi

func Init() error {
	pub = datacenter.MBApiFactory.CreatePubApi("events")
	pub.SetKeepAll()
	if !pub.Connect(topics.Events) {
		return errors.New("events: cannot connect")
	}
	return nil
}

func Logf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if !pub.IsConnected() || !pub.PubMsg(topics.Events, line) {
		log.Print("unsent event: ", line)
	}
}

func Shutdown() {
	pub.PubMsg(topics.Events, Last)
	pub.Stop()
}
