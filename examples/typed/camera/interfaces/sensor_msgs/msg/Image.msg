# An uncompressed image, with the fields that ROS 2 gives it.
std_msgs/Header header
uint32 height
uint32 width
string encoding
uint8 is_bigendian
uint32 step # the size of a row, in bytes
uint8[] data
