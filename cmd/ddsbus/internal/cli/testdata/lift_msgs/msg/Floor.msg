int32 floor
