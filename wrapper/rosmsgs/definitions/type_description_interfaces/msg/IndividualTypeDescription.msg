# The fields of one type, which refer to other types by name.

string<=255 type_name  # such as std_msgs/msg/Header
Field[] fields
