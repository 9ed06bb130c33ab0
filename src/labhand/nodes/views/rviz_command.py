"""RViz's executable, and its settings for a job. Imports no ROS."""

import shutil
from typing import Any

import yaml

from labhand.errors import InputError
from labhand.jobs.job import Job
from labhand.resources import SHARE

CONFIG = SHARE / "config" / "rviz" / "cell.rviz"


def find_rviz() -> str:
    if (path := shutil.which("rviz2")) is None:
        raise InputError(
            "rviz:=true needs rviz2: source a full ROS 2 that has ros-jazzy-rviz2, or use view:=true for a browser"
        )
    return path


def rviz_config(job: Job[Any]) -> str:
    config, view = yaml.safe_load(CONFIG.read_bytes()), job.viewpoint
    config["Visualization Manager"]["Views"]["Current"] |= {
        "Focal Point": dict(zip("XYZ", view.focus.tolist(), strict=True)),
        "Distance": view.distance,
        "Yaw": view.yaw % 6.2832,
        "Pitch": view.pitch,
    }
    return yaml.safe_dump(config, sort_keys=False)
