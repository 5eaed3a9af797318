# Every goal that an action server remembers. It is published whenever one changes.

GoalStatus[] status_list
