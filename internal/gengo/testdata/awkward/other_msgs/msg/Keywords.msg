# Saved on Windows.
	int32	value	5
float64 rest