# What a goal said beside its frame, published on `searches` so that a replay can ask the same again.
std_msgs/Header header  # of the frame
# Of Locate:
string part
string table
float64[4] area
bool upright
geometry_msgs/Pose guess
# Of Segment, for which a task may have corrected the frame's pose:
string fixture
geometry_msgs/Pose camera_pose
# Of EstimatePoses:
PartPose[] expected
