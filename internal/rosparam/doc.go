// Package rosparam stores the parameters of a ROS 2 node, and answers the requests of its parameter services.
// It creates no endpoint and parses no YAML: package wrapper does the first, and wrapper/parameter the second.
package rosparam
