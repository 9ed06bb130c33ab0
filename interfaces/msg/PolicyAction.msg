# One of FMB's actions, sent at 10 Hz by a policy or a teleoperation device.
# Each component is from -1 to 1, for a step of up to 0.06 m or 0.25 rad from the measured pose, along the base's axes.
geometry_msgs/Twist twist
float64 gripper  # above 0.5 closes
string commander  # The name in your heartbeat, if you send one
