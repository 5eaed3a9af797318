# A line of text.
string data
