# How far a goal has come.

int8 STATUS_UNKNOWN=0  # the server does not know the goal
int8 STATUS_ACCEPTED=1  # waiting to run
int8 STATUS_EXECUTING=2  # running
int8 STATUS_CANCELING=3  # still running, but the server has agreed to stop
int8 STATUS_SUCCEEDED=4  # ended well
int8 STATUS_CANCELED=5  # ended because a client asked
int8 STATUS_ABORTED=6  # ended because the server gave up

GoalInfo goal_info
int8 status  # one of the STATUS constants
