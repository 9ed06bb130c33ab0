"""Showing a camera the board from many sides. Each move is planned in the cell, and stays near the first pose."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.devices.protocols import Camera, Clock
from labhand.errors import InputError, LabhandError
from labhand.geometry.arrays import Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.convex import Hull
from labhand.geometry.transforms import invert, transform
from labhand.motion.request import Move, PlanningError, ToJoints, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.perception.calibration.board import Board
from labhand.perception.calibration.chain import Chain, closed_form
from labhand.perception.calibration.hand_eye import Setup, anchor_to_mount
from labhand.tasks.robot import Robot

TILT, ROLL = math.radians(28), math.radians(40)
CAUTIOUS_VIEWS, CAUTION = 5, 0.35
"""The first views turn by only this share, since the camera's pose is still a guess."""
MAX_TRAVEL, MAX_JOINT_TRAVEL = 0.35, 1.3
"""Metres and radians from the first pose."""
NEAREST = 0.3
BOARD_MARGINS = (0.045, 0.025)
"""Around the pattern of a held board. The lesser is for leaving a pose that a better estimate shows to be tight."""
SETTLING_TIME = 0.4


@dataclass(frozen=True, eq=False)
class View:
    X_world_tool: Transform
    X_camera_board: Transform
    lens: Intrinsics


def setup_of(parent: str) -> Setup:
    return "eye-to-hand" if parent == "world" else "eye-in-hand"


class BoardTour:
    """A camera on the arm looks at a board on the table. A fixed camera looks at a board in the gripper."""

    def __init__(self, robot: Robot, camera: Camera, clock: Clock, name: str, board: Board) -> None:
        self._robot, self._camera, self._clock, self._name, self._board = robot, camera, clock, name, board
        self._settings = robot.model.cell.cameras[name]
        self._setup, self._arm = setup_of(self._settings.parent), robot.model.arms[robot.name]
        poses = robot.kinematics.poses(robot.model.home)
        self._X_tool_tcp = invert(poses[f"{robot.name}_tool"]) @ poses[self._arm.tcp]

    def run(self, count: int, rng: np.random.Generator) -> Iterator[View]:
        """Up to `count` views, and back to where the arm began."""
        if (first := self._look()) is None or not self._board.fits(first.X_camera_board, first.lens):
            raise InputError(
                f"{self._name} does not see the whole board; guide the arm until the board faces the camera and "
                "spans a third to a half of the picture"
            )
        joints = self._robot.arm.joint_positions()
        self._start, views = np.array([joints[name] for name in self._arm.joints]), [first]
        X = self._settings.pose.matrix
        chain = Chain(X, anchor_to_mount(self._setup, first.X_world_tool) @ X @ first.X_camera_board)
        yield first
        moves = 0
        for _ in range(40 * count):
            if len(views) == count or moves == 2 * count:
                break
            wanted = self._imagine(first, CAUTION if len(views) < CAUTIOUS_VIEWS else 1, moves, rng)
            if (trajectory := self._plan(chain, first, wanted)) is None:
                continue
            self._robot.follow(trajectory)
            moves += 1
            if view := self._look():
                views.append(view)
                yield view
            print(f"  view {len(views)} of {count}{'' if view else ': the board is not seen'}", file=sys.stderr)
            if view and len(views) >= CAUTIOUS_VIEWS:
                hands = anchor_to_mount(self._setup, np.array([view.X_world_tool for view in views]))
                chain = closed_form(hands, np.array([view.X_camera_board for view in views]))
        if not moves:
            raise LabhandError("the arm has no room to turn the hand here; begin further from the table and its limits")
        try:
            self._robot.follow(self._plan_move(ToJoints(self._start), chain))
        except PlanningError as error:
            print(f"  the arm stays at its last view: {error}", file=sys.stderr)

    def _look(self) -> View | None:
        self._clock.sleep(SETTLING_TIME)
        frame = self._camera.capture()
        if frame.rgb is None:
            raise InputError(f"{self._name} gives no colour image, so it cannot see the board")
        X_camera_board = self._board.find(frame.rgb, frame.intrinsics)
        X_world_tool = self._robot.kinematics.poses(frame.joints)[f"{self._robot.name}_tool"]
        return None if X_camera_board is None else View(X_world_tool, X_camera_board, frame.intrinsics)

    def _imagine(self, first: View, share: float, number: int, rng: np.random.Generator) -> Transform:
        """An `X_camera_board`. The golden angle spreads the directions of tilt evenly, however many are taken."""
        R, centre = first.X_camera_board[:3, :3], first.X_camera_board[:3, 3]
        bearing = 2.4 * number + rng.normal() * 0.6
        facing = Rotation.align_vectors([centre], [R[:, 2]])[0].as_rotvec()
        tilt = TILT * rng.uniform(0.6, 1) * np.array([math.cos(bearing), math.sin(bearing), 0])
        turn = Rotation.from_rotvec(share * tilt) * Rotation.from_rotvec(share * facing)
        roll = Rotation.from_rotvec((0, 0, share * ROLL * rng.uniform(-1, 1)))
        # Near views measure best: at this distance the board spans half the picture.
        near = max(2 * self._board.size[0] * first.lens.fx / first.lens.width, NEAREST)
        nearer = min(near / centre[2], 0.85)
        aside = np.append(centre[2] * rng.uniform((-0.2, -0.15), (0.2, 0.15)), 0)
        shift = rng.triangular(nearer, nearer, 1.1) * (centre + aside) - centre
        return transform(turn.as_matrix() @ R @ roll.as_matrix(), centre + share * shift)

    def _plan(self, chain: Chain, first: View, X_camera_board: Transform) -> Trajectory | None:
        X_world_tool = anchor_to_mount(self._setup, chain.Y @ invert(chain.X @ X_camera_board))
        near = np.linalg.norm(X_world_tool[:3, 3] - first.X_world_tool[:3, 3]) < MAX_TRAVEL
        if not (near and self._board.fits(X_camera_board, first.lens)):
            return None
        try:
            trajectory = self._plan_move(ToPose([X_world_tool @ self._X_tool_tcp]), chain)
        except PlanningError as error:
            if error.reason == "start_in_collision":
                raise
            return None
        return trajectory if np.abs(trajectory.positions - self._start).max() < MAX_JOINT_TRAVEL else None

    def _plan_move(self, move: Move, chain: Chain) -> Trajectory:
        try:
            return self._robot.plan([move], held=self._held(chain, BOARD_MARGINS[0]))
        except PlanningError as error:
            if error.reason != "start_in_collision" and isinstance(move, ToPose):
                raise
        return self._robot.plan([move], held=self._held(chain, BOARD_MARGINS[1]))

    def _held(self, chain: Chain, margin: float) -> Hull | None:
        if self._setup == "eye-in-hand":
            return None
        X_tcp_board = invert(self._X_tool_tcp) @ chain.Y
        if (distance := np.linalg.norm(X_tcp_board[:3, 3])) > np.linalg.norm(self._board.size):
            raise InputError(
                f"by the pose of {self._name} in the cell file, the board is {distance:.2f} m from the gripper; "
                "put the board in the gripper, and the camera's pose right to within 10 cm and 15°"
            )
        return self._board.hull(X_tcp_board, margin)
