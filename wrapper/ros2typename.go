package wrapper

import "github.com/ddsbus/ddsbus/internal/ros2"

// FormatDDSTypeName returns the DDS type name of a ROS 2 message: "std_msgs::msg::dds_::String_" for
// "std_msgs/msg/String" or "std_msgs/String". It returns any other name as it is.
func FormatDDSTypeName(ros2Name string) string { return ros2.DDSType(ros2Name) }

// FormatRos2TypeName is the inverse of [FormatDDSTypeName].
func FormatRos2TypeName(ddsName string) string { return ros2.TypeOf(ddsName) }
