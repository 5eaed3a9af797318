# The values that a double parameter may have.

float64 from_value  # the minimum, inclusive
float64 to_value  # the maximum, inclusive; it is valid even if no step reaches it
float64 step  # the distance between valid values, counted from the minimum; 0 allows any
