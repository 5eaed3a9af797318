package wrapper

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/qos"
)

// These are ROS 2's QoS profiles, for WithQos. As in ROS 2, a subscriber keeps only the newest
// Depth messages, so their Backlog is 0.

// Ros2DefaultQoS is keep-last 10, reliable and volatile.
func Ros2DefaultQoS() QoS { return QoS{Depth: 10} }

// Ros2ServicesQoS is keep-last 10, reliable and volatile. A server that has it refuses requests
// with Overloaded while ten are waiting.
func Ros2ServicesQoS() QoS { return Ros2DefaultQoS() }

// Ros2SensorDataQoS is keep-last 5, best-effort and volatile.
func Ros2SensorDataQoS() QoS { return QoS{Depth: 5, Reliability: BestEffort} }

// Ros2ClockQoS is keep-last 1, best-effort and volatile, for /clock.
func Ros2ClockQoS() QoS { return QoS{Depth: 1, Reliability: BestEffort} }

// Ros2LatchedQoS is keep-last 1, reliable and transient-local, for /map, /tf_static and the like.
// A subscriber gets the last message of each publisher. It is also the profile of an action's status.
func Ros2LatchedQoS() QoS { return QoS{Depth: 1, Durability: TransientLocal} }

// Ros2ParameterEventsQoS is reliable and volatile. It keeps the last 100, where ROS 2 keeps 1000.
func Ros2ParameterEventsQoS() QoS { return QoS{Depth: qos.MaxDepth} }

// Ros2RosoutQoS is reliable and transient-local, with a lifespan of ten seconds. It keeps the last
// 100, where ROS 2 keeps 1000.
func Ros2RosoutQoS() QoS {
	return QoS{Depth: qos.MaxDepth, Durability: TransientLocal, Lifespan: 10 * time.Second}
}
