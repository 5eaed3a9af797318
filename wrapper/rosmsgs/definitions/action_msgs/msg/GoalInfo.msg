# Identifies one goal of an action.

unique_identifier_msgs/UUID goal_id  # chosen by the client
builtin_interfaces/Time stamp  # when the server accepted the goal
