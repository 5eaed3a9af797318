// Package rcl has the messages of the endpoints that every ROS 2 node has: parameters and logging from
// rcl_interfaces, and the clock from rosgraph_msgs.
package rcl

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../definitions/rcl_interfaces ../definitions/rosgraph_msgs
