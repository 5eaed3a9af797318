# Identifies one step of a service call. It is the first field of every service's event message.

uint8 REQUEST_SENT=0  # by the client
uint8 REQUEST_RECEIVED=1  # by the server
uint8 RESPONSE_SENT=2  # by the server
uint8 RESPONSE_RECEIVED=3  # by the client

uint8 event_type  # one of the constants
builtin_interfaces/Time stamp  # when the step occurred
uint8[16] client_gid  # identifies the client
int64 sequence_number  # identifies the call among the client's
