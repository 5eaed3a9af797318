// Package msgs has ROS 2's type for an image.
package msgs

//go:generate go run ../../../../cmd/ddsbus gen --flat -o . ../interfaces
