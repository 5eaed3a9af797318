# A parameter's name with a value.

string name
ParameterValue value
