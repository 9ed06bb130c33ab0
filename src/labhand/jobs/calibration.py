"""A calibration from start to end: the tour's samples, their solution, and its place in the cell file."""

import dataclasses
import datetime
import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from labhand.cell.calibration_update import pose_entry, update_cell
from labhand.cell.model import CellModel
from labhand.errors import InputError
from labhand.formats.calibration_poses import read_poses, write_poses
from labhand.formats.files import write_whole
from labhand.geometry.arrays import Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import angle_between, invert
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.perception.calibration.board import Board
from labhand.perception.calibration.hand_eye import Calibration, calibrate
from labhand.tasks.calibration import BoardTour, View, setup_of
from labhand.tasks.robot import Robot
from labhand.validation import suggest

WORST_SAVED = 0.01
"""Metres of held-back error past which a result does not go into a cell file."""


def choose(kind: str, name: str | None, known: Iterable[str]) -> str:
    """An arm or a camera, which needs no naming if it is the only one."""
    known = list(known)
    if name is None and len(known) == 1:
        return known[0]
    if name not in known:
        raise InputError(
            f"{f'there is no {kind} {name!r}' if name else f'give --{kind}'}; {suggest(name or '', known)}"
        )
    return str(name)


def record(views: Iterable[View], folder: Path) -> Intrinsics:
    """The files are complete after each view, so an interrupted tour loses nothing."""
    seen: list[View] = []
    for view in views:
        seen.append(view)
        write_poses(folder / "hand.csv", np.array([view.X_world_tool for view in seen]))
        write_poses(folder / "target.csv", np.array([view.X_camera_board for view in seen]))
    return seen[0].lens


def solve_recorded(model: CellModel, camera: str, folder: Path) -> Calibration:
    setup = setup_of(model.cell.cameras[camera].parent)
    result = calibrate(setup, read_poses(folder / "hand.csv"), read_poses(folder / "target.csv"))
    write_whole(folder / "result.json", json.dumps(result.figures, indent=1).encode())
    return result


def rehearse(
    model: CellModel, camera: str, arm: str, board: Board, views: int, seed: int, folder: Path
) -> tuple[Calibration, dict[str, Any]]:
    """The same tour in the simulator. Also returns what only a simulator knows: how far the result is off."""
    from labhand.sim.calibration import CalibrationSimulator
    from labhand.sim.devices import SteppedArm, SteppedCamera, SteppedClock, SteppedGripper

    with closing(CalibrationSimulator(model, camera, arm, board, seed)) as simulator:
        simulator.reset(seed)
        world = simulator.world
        clock = SteppedClock(world)
        robot = Robot(
            model, arm, SteppedArm(clock, world, arm), SteppedGripper(clock, world, arm), MotionPlanner(model)
        )
        tour = BoardTour(robot, SteppedCamera(clock, simulator.cameras[camera]), clock, camera, board)
        record(tour.run(views, np.random.default_rng(seed)), folder)
        result, truth = solve_recorded(model, camera, folder), simulator.X_mount_camera
        return result, {
            "simulated": True,
            "true_pose": truth.tolist(),
            "true_error_mm": round(1000 * float(np.linalg.norm(result.X_mount_camera[:3, 3] - truth[:3, 3])), 3),
            "true_error_deg": round(float(np.degrees(angle_between(result.X_mount_camera, truth))), 3),
            "collisions": simulator.score()["collisions"],
        }


def in_cell_frames(model: CellModel, camera: str, result: Calibration, mount: str) -> Transform:
    """The camera's pose in its parent, from a result whose hand or base is the link `mount`."""
    parent = model.cell.cameras[camera].parent
    if result.setup != setup_of(parent):
        raise InputError(f"{camera} has the parent {parent}, so its set-up is {setup_of(parent)}, not {result.setup}")
    link = parent if parent == "world" else f"{parent}_tool"
    others = {*model.cell.cameras, *model.cell.fixtures}
    rigid = [name for name in model.links if model.joints_above(name) == model.joints_above(link)]
    rigid = [name for name in rigid if not others & set(model.chain(name))]
    if mount not in rigid:
        raise InputError(
            f"--frame names the link that the recorded poses have as their hand or base; {suggest(mount, rigid)}"
        )
    poses = Kinematics(model).poses(model.home)
    return invert(poses[link]) @ poses[mount] @ result.X_mount_camera


def save(path: Path, camera: str, X_parent_camera: Transform, result: Calibration, lens: Intrinsics | None) -> Path:
    """Returns where the old cell file is kept."""
    if result.scale is not None:
        raise InputError(f"not saved: the target is {result.scale:.1%} of the size given; measure it, and try again")
    if result.held_back[0] > WORST_SAVED:
        raise InputError(
            f"not saved: an error of {1000 * result.held_back[0]:.0f} mm is too large; check that the board is flat "
            "and cannot slip, and that the camera's mount is tight"
        )
    entries: dict[str, dict[str, Any]] = {"pose": pose_entry(X_parent_camera)}
    entries["calibrated"] = {"date": datetime.date.today(), "error": round(result.held_back[0], 5)}
    if lens is not None:
        entries["intrinsics"] = {key: round(value, 3) for key, value in dataclasses.asdict(lens).items()}
    return update_cell(path, "cameras", camera, entries)
