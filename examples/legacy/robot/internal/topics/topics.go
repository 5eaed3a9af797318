// Package topics names the robot's topics and services.
package topics

// Topics.
const (
	Sensors  = "sensors/"
	Imu      = Sensors + "imu"
	Odometry = Sensors + "odom"
	Scan     = Sensors + "scan"
	Battery  = Sensors + "battery"

	Map       = "map"
	Pose      = "pose"
	WantedVel = "cmd_vel/wanted"
	SafeVel   = "cmd_vel/safe"
	Events    = "events"
)

// Services.
const (
	ResetPose = "localization/reset"
	Plan      = "planner/plan"
	GoTo      = "navigation/goto"
)
