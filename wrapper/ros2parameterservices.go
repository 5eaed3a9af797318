package wrapper

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

func init() {
	rosparam.SetNodeStoreGetter(func(node any) *rosparam.Store { return node.(*Node).parameters })
}

// startParameterServices offers the six parameter services, and publishes /parameter_events.
func (b *ros2Builtins) startParameterServices() {
	if !b.isEnabled {
		return
	}
	// The events come first, so that every change through a service has one.
	if events := b.addPublisher[rcl.ParameterEvent](rosparam.EventTopic, WithQos(Ros2ParameterEventsQoS())); events != nil {
		b.atStop(b.parameters.Watch(func(change rosparam.Change) {
			_ = events.PubMsg(b.newParameterEvent(change)) // it fails only once the node has closed
		}))
	}
	b.addParameterServer(rosparam.DescribeService, b.parameters.ServeDescribe)
	b.addParameterServer(rosparam.GetTypesService, b.parameters.ServeGetTypes)
	b.addParameterServer(rosparam.GetService, b.parameters.ServeGet)
	b.addParameterServer(rosparam.ListService, b.parameters.ServeList)
	b.addParameterServer(rosparam.SetService, b.parameters.ServeSet)
	b.addParameterServer(rosparam.SetAtomicallyService, b.parameters.ServeSetAtomically)
}

func (b *ros2Builtins) addParameterServer[Req, Resp any](service string, serve func(Req) Resp) {
	handle := func(_ context.Context, request Req) (Resp, error) { return serve(request), nil }
	b.addServer("~/"+service, Handler[Req, Resp](handle), WithMaxMessageSize(rosparam.MaxMessageSize))
}

func (b *ros2Builtins) newParameterEvent(change rosparam.Change) rcl.ParameterEvent {
	event := rcl.ParameterEvent{Stamp: rosmsgs.TimeOf(time.Now()), Node: b.fullName}
	if b.isOwn {
		event.Stamp = b.node.Clock().Stamp()
	}
	if parameters := rosparam.EncodeParameters(change.Parameters); change.IsDeclaration {
		event.NewParameters = parameters
	} else {
		event.ChangedParameters = parameters
	}
	return event
}
