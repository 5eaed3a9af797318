// Package ros2 tests ROS 2 mode against samples recorded from Humble, against Cyclone DDS and
// Fast DDS programs that speak each RMW's service protocol, and against ROS 2 itself when the ros2
// command is on the PATH.
package ros2
