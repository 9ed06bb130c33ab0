# A goal of Locate without its frame, published on `searches` so that a replay can ask the same again.
std_msgs/Header header  # of the frame
string part
string table
float64[4] area
bool upright
geometry_msgs/Pose guess
