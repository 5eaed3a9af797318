# A tagged union of the types that a parameter can have.

uint8 type  # one of the constants of ParameterType, which selects the field that holds the value
bool bool_value
int64 integer_value
float64 double_value
string string_value
byte[] byte_array_value
bool[] bool_array_value
int64[] integer_array_value
float64[] double_array_value
string[] string_array_value
