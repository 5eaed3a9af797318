# The GUID of a DDS entity, and then 8 zero bytes.

char[24] data
