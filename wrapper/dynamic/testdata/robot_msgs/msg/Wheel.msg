float64 speed
float32 grip 1 # Full, unless it slips.
