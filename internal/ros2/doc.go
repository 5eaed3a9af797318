// Package ros2 holds ROS 2's conventions, apart from any transport: how names resolve and map to
// DDS, what its environment variables mean, and how a participant describes its nodes.
package ros2
