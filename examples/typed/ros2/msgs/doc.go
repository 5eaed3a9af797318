// Package msgs has the types of ROS 2's tutorials, so that the examples talk to ROS 2's demos.
package msgs

//go:generate go run ../../../../cmd/ddsbus gen --flat -o . ../interfaces
