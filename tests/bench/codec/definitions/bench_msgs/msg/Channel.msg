string name
uint32 offset
uint8 datatype
uint32 count
