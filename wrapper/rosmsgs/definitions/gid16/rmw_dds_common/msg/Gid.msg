# The GUID of a DDS entity.

char[16] data
