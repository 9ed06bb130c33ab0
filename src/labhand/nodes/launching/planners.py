"""The search that `planner:=` names. Imports ROS only for MoveIt."""

from typing import Any

from labhand.jobs.job import Job
from labhand.motion.search import Search, find_path
from labhand.nodes.moveit.settings import require_moveit


def make_search(job: Job[Any], namespace: str = "") -> Search:
    if job.options.planner == "ompl":
        return find_path
    require_moveit()
    from labhand.nodes.moveit.search import MoveItSearch

    return MoveItSearch(job.model, namespace)
