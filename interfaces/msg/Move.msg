uint8 TO_JOINTS=0  # by any free path to joints
uint8 TO_POSE=1  # by any free path to the nearest of poses
uint8 STRAIGHT=2  # along a line to the one pose, at up to speed; obstacles and the held part may be touched
uint8 kind
float64[] joints  # from base to tool
geometry_msgs/Pose[] poses  # of the TCP, in world
float64 speed  # m/s
