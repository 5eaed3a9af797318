# A parameter's type, documentation and constraints.

string name
uint8 type  # one of the constants of ParameterType
string description
string additional_constraints  # text about the constraints that the ranges cannot express
bool read_only false  # only an override at startup can set it
bool dynamic_typing false  # its type may change
FloatingPointRange[<=1] floating_point_range
IntegerRange[<=1] integer_range
