"""Other people's bags, of simulated cells, through each task. test/graph/test_recording.py has labhand's own."""

import json
from contextlib import closing

import numpy as np
import pytest
from foreign_bags import Messages, write_bag
from pose.scenes import CAMERA, IDENTITY, STEP, on_table, photograph, save_mesh

from labhand.errors import InputError
from labhand.evaluation.pose_errors import mssd
from labhand.formats.bags.writer import BagWriter
from labhand.jobs.direct import DirectPerception
from labhand.jobs.job import make_job
from labhand.jobs.recordings import open_bag
from labhand.jobs.replay import replay

M = Messages()


def replayed(folder, task, shots, **arguments):
    """Shots are (camera, depth, lens)."""
    entries = [
        entry
        for t, (name, depth, lens) in enumerate(shots)
        for entry in (
            (t, f"/{name}/camera_info", M.info(t, name, lens)),
            (t, f"/{name}/depth", M.image(t, name, depth, "32FC1")),
        )
    ]
    bag = write_bag(folder / "theirs", entries, "sqlite3")
    job = make_job(task, {"backend": "bag", "bag": str(bag), "out": str(folder / "out"), **arguments})
    replay(job, DirectPerception(job.model), open_bag(job), job.begin_run())
    return [json.loads(line) for line in (folder / "out/frames.jsonl").read_text().splitlines()]


def test_a_scene_that_is_not_the_cells_gives_poses_but_no_grasps(tmp_path):
    truth, mesh = on_table(0.2, -0.12, 0.008, (0, 0, 0.6)), save_mesh(STEP, tmp_path / "step.stl")
    depth = photograph([(STEP, truth)])[0]
    seen, blank = replayed(
        tmp_path, "bin_picking", [("eye", depth, CAMERA), ("eye", 0 * depth, CAMERA)], part=str(mesh)
    )
    assert mssd(np.array(seen["poses"][0]["X_camera_part"]), truth, STEP.vertices, IDENTITY) < 0.0015
    assert (seen["outcome"], seen["grasps"], blank["poses"]) == ("unseen", [], [])
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert (result["status"], result["frames"], result["simulated"]) == ("finished", 2, False)


def test_insertion_finds_the_board_in_its_area_and_wants_the_wrists_place(tmp_path):
    job = make_job("insertion", {})
    with closing(job.simulator()) as simulator:
        simulator.reset(0)
        frame = simulator.cameras["side"].capture()
    [line] = replayed(tmp_path / "side", "insertion", [("side", frame.depth, frame.intrinsics)])
    [board] = (pose for pose in line["poses"] if pose["part"] == job.kit(0).base_name)
    place = (np.array(line["X_world_camera"]) @ board["X_camera_part"])[:3, 3]
    assert board["score"] > 0.7 and np.abs(place - (*job.settings.board_area.centre, 0)).max() < 0.1
    with pytest.raises(InputError, match="'wrist' rides on an arm"):
        replayed(tmp_path / "wrist", "insertion", [("wrist", frame.depth, frame.intrinsics)])


def test_cloth_wants_the_joints(tmp_path):
    with pytest.raises(InputError, match="the bag has no left_shoulder_pan_joint"):
        replayed(tmp_path, "cloth_unfolding", [("zed", np.ones((480, 640), "f4"), CAMERA)], selector="lowest")


def test_a_bag_supplies_only_what_perception_depends_on(tmp_path):
    recorded = {"cell": "ur5e_bin", "count": 3, "out": "elsewhere", "backend": "real", "script": "theirs.py"}
    BagWriter(
        tmp_path / "bag", {"labhand": json.dumps({"format": 1, "task": "bin_picking", "arguments": recorded})}
    ).close()
    given = {"backend": "bag", "bag": str(tmp_path / "bag"), "count": 5}
    assert make_job("bin_picking", given).options == type(make_job("bin_picking", {}).options)(cell="ur5e_bin", **given)
