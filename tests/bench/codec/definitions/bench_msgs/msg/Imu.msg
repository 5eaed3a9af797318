# Laid out as sensor_msgs/Imu is.

Header header
Quaternion orientation
float64[9] orientation_covariance
Vector3 angular_velocity
float64[9] angular_velocity_covariance
Vector3 linear_acceleration
float64[9] linear_acceleration_covariance
