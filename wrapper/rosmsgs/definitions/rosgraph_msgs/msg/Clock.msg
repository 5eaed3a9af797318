# The simulated time, as published on /clock.

builtin_interfaces/Time clock
