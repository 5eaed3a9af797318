# When and where something was measured.
builtin_interfaces/Time stamp
string frame_id
