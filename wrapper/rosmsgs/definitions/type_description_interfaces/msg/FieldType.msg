# The type of a field.

# Identifies the element type. An array adds 48 to it, a bounded sequence 96, and an unbounded one 144.
uint8 type_id 0
uint64 capacity  # the length of an array, or the bound of a sequence
uint64 string_capacity  # the bound of a string
string<=255 nested_type_name  # set if the element is a message
