# A spring from the TCP to this pose. Send at 5 Hz or more: when targets cease, the arm holds where it is.
geometry_msgs/Pose pose  # in world
float64 stiffness  # N/m
float64 turn_stiffness  # Nm/rad
float64 max_force  # N. Zero ends compliance, and the arm holds where it is
float64 max_torque  # Nm
string commander  # The name in your heartbeat, if you send one
