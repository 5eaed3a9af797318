// Package parameter has the parameters of ROS 2 nodes: typed declarations for a node's own, and a [Client] for
// those of any other.
//
// A parameter starts with the value that -p or --params-file gives it through [wrapper.WithRos2Args], or else with
// its default. A ROS 2 node answers "ros2 param" without this package, but has only use_sim_time then. Importing the
// package links the YAML parser, which every node of the program then uses for its overrides.
//
// Errors wrap a [wrapper.StatusCode].
package parameter
