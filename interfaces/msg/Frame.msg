# One look, with where the camera and the robots were at that moment.
sensor_msgs/Image depth
sensor_msgs/CameraInfo camera_info
geometry_msgs/Pose camera_pose  # of the optical frame, in world
sensor_msgs/JointState joints
