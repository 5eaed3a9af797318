// Package gid16 has the messages of ROS 2's graph in the form of Iron and later, where a
// Gid takes 16 bytes.
package gid16

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../definitions/gid16 ../definitions/graph
