// Package gid24 has the messages of ROS 2's graph in the form of Humble and earlier, where a
// Gid takes 24 bytes.
package gid24

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../definitions/gid24 ../definitions/graph
