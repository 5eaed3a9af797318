# The file that defines a type.

string type_name
# The file's extension, or "implicit" for a part of a service or action, or "dynamic" if there is no file.
string encoding
string raw_file_contents  # empty if the encoding is "implicit" or "dynamic"
