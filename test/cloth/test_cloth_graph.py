"""Cloth unfolding over real DDS. A whole trial takes minutes there, so this stops after the first grasp."""

import numpy as np
import pytest
from support import edited_cell

pytest.importorskip("labhand_ros", reason="run the tests with ./labhand test, which builds the ROS interfaces")

from graph_support import launched, observer
from labhand_ros.action import SelectClothGrasps

from labhand.evaluation.cloth_episodes import RecordedCell
from labhand.grasping.cloth.selector import HangingCloth, make_cloth_selector
from labhand.nodes.wire import convert, messages


def test_the_graph_lifts_a_towel_and_its_selector_answers_as_the_library_does(trial, cloth_cell, tmp_path):
    recorded = RecordedCell(trial[2] / "observation_start")
    cloth = HangingCloth(recorded.frame, recorded.segment(), np.array([0, 0, 0.9]), "right")
    goal = SelectClothGrasps.Goal(frame=messages.to_frame(cloth.frame), arm="right")
    goal.mask, goal.held_point = convert.to_image(cloth.mask, "mono8"), convert.to_xyz(cloth.held_point)
    lens = "width: 1280, height: 720, fx: 524.4, fy: 524.4, cx: 639.5, cy: 359.5"
    cell = edited_cell(tmp_path, "cloth", (lens, "width: 240, height: 300, fx: 350, fy: 350, cx: 119.5, cy: 179.5"))
    with observer() as watcher, launched(watcher, tmp_path, "cloth_unfolding", f"cell:={cell}") as launch:
        answer = watcher.call(SelectClothGrasps, "select_cloth_grasps", goal)
        goal.mask = convert.to_image(cloth.mask & False, "mono8")
        refusal = watcher.call(SelectClothGrasps, "select_cloth_grasps", goal)
        launch.until(lambda: any(entry["steps"] for entry in launch.result["trial_results"]))
    expected = make_cloth_selector("learned", cloth_cell).select(cloth)[0]
    assert convert.from_pose(answer.poses[0]) == pytest.approx(expected.X_world_tcp, abs=1e-6)
    assert "no cloth" in refusal.failure.message
    step = launch.result["trial_results"][0]["steps"][0]
    assert (step["kind"], step["outcome"]) == ("highest", "held")
