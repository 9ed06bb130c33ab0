# What grasp selection made of one frame.
std_msgs/Header header  # the frame's stamp, in world
string arm
Grasp[] grasps  # the usable ones, best first, and then the refused ones
