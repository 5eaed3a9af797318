# Laid out as sensor_msgs/PointCloud2 is.

Header header
uint32 height
uint32 width
Channel[] fields
bool is_bigendian
uint32 point_step
uint32 row_step
uint8[] data
bool is_dense
