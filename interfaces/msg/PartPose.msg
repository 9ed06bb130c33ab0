string part
float64 score  # 0 to 1
geometry_msgs/Pose pose  # of the mesh's frame, in the camera's optical frame
