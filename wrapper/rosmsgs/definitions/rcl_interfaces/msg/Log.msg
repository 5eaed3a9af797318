# One log record, as published on /rosout.

uint8 DEBUG=10
uint8 INFO=20
uint8 WARN=30
uint8 ERROR=40
uint8 FATAL=50

builtin_interfaces/Time stamp
uint8 level  # one of the constants
string name  # of the logger
string msg
string file  # the source position of the call, with function and line
string function
uint32 line
