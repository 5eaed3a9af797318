# One atomic change of a node's parameters, as published on /parameter_events.

builtin_interfaces/Time stamp
string node  # its fully qualified name
Parameter[] new_parameters
Parameter[] changed_parameters
Parameter[] deleted_parameters
