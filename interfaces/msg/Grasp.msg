geometry_msgs/Pose pose  # of the TCP, in world: z approaches, and the fingers open along y
float64 width  # of the part between the pads, in metres
float64 opening  # of the fingers on the way in
float64 score
uint32 pose_index  # which of the goal's poses this grasps
