int8 joint
