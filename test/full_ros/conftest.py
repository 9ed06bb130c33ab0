import os
import shutil
import subprocess
from importlib.util import find_spec

import pytest


def lack():
    if not (find_spec("launch_ros") and shutil.which("ros2")):
        return "needs a full ROS 2, with launch_ros and the ros2 command"
    if not find_spec("moveit_msgs"):
        return "needs MoveIt"
    if not subprocess.run(["ros2", "pkg", "executables", "labhand_ros"], capture_output=True).stdout:
        return "needs labhand_ros built with colcon and sourced"
    return None


@pytest.fixture(scope="package", autouse=True)
def full_ros():
    if reason := lack():
        (pytest.fail if os.environ.get("LABHAND_REQUIRE_FULL_ROS") else pytest.skip)(reason)
