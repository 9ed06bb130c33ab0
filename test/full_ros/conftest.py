import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest


def lack():
    if not (find_spec("launch_ros") and shutil.which("ros2")):
        return "needs a full ROS 2, with launch_ros and the ros2 command"
    if not find_spec("moveit_msgs"):
        return "needs MoveIt"
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    if not any(Path(prefix, "share/labhand_ros/launch").is_dir() for prefix in prefixes):
        return "needs labhand_ros built with colcon and sourced"
    return None


@pytest.fixture(scope="package", autouse=True)
def full_ros():
    if reason := lack():
        (pytest.fail if os.environ.get("LABHAND_REQUIRE_FULL_ROS") else pytest.skip)(reason)
