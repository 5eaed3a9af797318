# The parameters that a ListParameters request selected.

string[] names
string[] prefixes  # each distinct part of those names before the last dot
