# One entry of a string map.

string key
string value
