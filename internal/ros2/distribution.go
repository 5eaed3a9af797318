package ros2

import (
	"os"
	"strings"
)

// IsLyricalOrLater reports whether ROS_DISTRO names Lyrical or a later distribution. Their names, and "rolling",
// are in alphabetical order.
func IsLyricalOrLater() bool {
	return strings.ToLower(strings.TrimSpace(os.Getenv("ROS_DISTRO"))) >= "lyrical"
}

// SelectsCyclone reports whether RMW_IMPLEMENTATION selects rmw_cyclonedds.
func SelectsCyclone() bool { return os.Getenv("RMW_IMPLEMENTATION") == "rmw_cyclonedds_cpp" }
