# One field of a message.

string name
FieldType type
string default_value  # as Python prints it, or empty if there is none; not part of the type hash
