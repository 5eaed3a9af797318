# Whether a node accepted a change of its parameters.

bool successful
string reason  # why it did not
