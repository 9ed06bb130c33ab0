"""ros2 launch labhand_ros bin_picking.launch.py"""

from launch import LaunchDescription

from labhand.nodes.launching.ros_launch import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("bin_picking")
