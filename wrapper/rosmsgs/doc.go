// Package rosmsgs has the few messages that ROS 2's own protocols are made of, and describes
// services and actions. Code from "ddsbus gen" uses these types instead of declaring them again, so
// a time stamp has one Go type in every package. The graph's messages are in gid16 and gid24.
package rosmsgs

//go:generate go run ../../cmd/ddsbus gen --flat -o . definitions/action_msgs definitions/service_msgs
