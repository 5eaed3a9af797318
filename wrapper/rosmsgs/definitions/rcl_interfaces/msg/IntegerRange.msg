# The values that an integer parameter may have.

int64 from_value  # the minimum, inclusive
int64 to_value  # the maximum, inclusive; it is valid even if no step reaches it
uint64 step  # the distance between valid values, counted from the minimum; 0 allows any
