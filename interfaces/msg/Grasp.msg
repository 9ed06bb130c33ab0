geometry_msgs/Pose pose  # of the TCP, in world: z approaches, and the fingers open along y
float64 width  # of the part between the pads, in metres; zero for a suction cup
float64 opening  # of the fingers on the way in; zero for a suction cup
float64 score  # 0 to 1; of a refused grasp, what it would have scored
int32 pose_index  # which of the goal's poses this grasps; -1 on an unknown object
string refusal  # why this grasp cannot be used; empty if it can
