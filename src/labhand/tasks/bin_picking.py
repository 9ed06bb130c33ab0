"""Empty one bin of known parts into another."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from labhand.cell.schema import BinPickingSettings
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Mask, Transform
from labhand.geometry.convex import Hull, RoundedBox, enclosing_hull
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform
from labhand.grasping.grasp import Grasp, alike
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label, Labels, object_points
from labhand.tasks.dragging import draw, plan_drag
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch

GRIP_FORCE = 50.0
APPROACH_SPEED = 0.3
LIFT_SPEED = 0.4
HEADROOM = 0.03
"""Between the pile or a rim and whatever passes over it."""
EMPTY_HAND = 0.001
WIDTH_TOLERANCE = 0.008
MAX_FRUITLESS_LOOKS = 3
MAX_FAILURES_IN_A_ROW = 8
MAX_DRAGS_IN_A_ROW = 6
MAX_GRASPS_PLANNED = 40


@dataclass(frozen=True, eq=False)
class Look:
    """One turn of the task: what it saw, what it did about it, and how that ended.

    The outcome of a pick is placed, missed, misgripped or dropped. Without a pick it is dragged, empty, unseen,
    unrecognised, ungraspable or unreachable.
    """

    frame: Frame
    poses: Sequence[PoseEstimate]
    grasp: Grasp | None
    outcome: str
    seconds: Mapping[str, float]
    refusals: Mapping[str, int] = field(default_factory=dict)
    """How many better grasps the planner refused, by reason."""


@dataclass(frozen=True, eq=False)
class _Pick:
    grasp: Grasp
    approach: Trajectory
    carry: Trajectory
    X_world_pregrasp: Transform


class BinPicking:
    def __init__(self, rig: Rig, settings: BinPickingSettings, parts: Mapping[str, Mesh]) -> None:
        self._robot, self._camera, self._watch = (
            rig.robot(settings.arm),
            rig.camera(settings.camera),
            Stopwatch(rig.clock),
        )
        self._segmenter, self._finder = rig.segmenter(), rig.pose_finder(parts)
        self._clock = rig.clock
        self._selector = rig.grasp_selector(settings.arm, parts)
        fixtures = self._robot.model.cell.fixtures
        self._source_name, self._source, self._target = (
            settings.source,
            fixtures[settings.source],
            fixtures[settings.target],
        )
        self._hulls = {name: enclosing_hull(mesh.vertices) for name, mesh in parts.items()}

    def run(self) -> Iterator[Look]:
        """Pick until the bin is empty or nothing more can be done. The last look's outcome says which."""
        self._failed: list[Transform] = []
        self._placed = self._drags = self._fruitless = 0
        self._watch.lap()
        self._go_home()
        while self._fruitless < MAX_FRUITLESS_LOOKS and len(self._failed) < MAX_FAILURES_IN_A_ROW:
            look = self._turn()
            # Whoever records a look keeps the arm waiting too.
            with self._watch("record"):
                yield look
            if look.outcome == "empty":
                return
            self._fruitless = 0 if look.grasp is not None or look.outcome == "dragged" else self._fruitless + 1

    def _turn(self) -> Look:
        frame, labels = self._look()
        if not (labels == Label.OBJECT).any() and not self._robot.is_home:
            # The arm itself may be what hides the last part.
            self._go_home()
            frame, labels = self._look()
        objects = labels == Label.OBJECT
        if not objects.any():
            seen = np.count_nonzero(labels == Label.FIXTURE) > 0.01 * labels.size
            return Look(frame, [], None, "empty" if seen else "unseen", self._watch.lap())
        with self._watch("pose"):
            poses = self._finder.find(frame, objects)
        with self._watch("grasp"):
            grasps = [g for g in self._selector.select(frame, labels, poses) if not g.refusal] if poses else []
        refusals: dict[str, int] = {}
        with self._watch("plan"):
            pick = self._plan_first(grasps, frame, poses, self._pile(frame, objects), refusals)
        if pick is None:
            outcome = "unreachable" if grasps else "ungraspable" if poses else "unrecognised"
            # What is not recognised may not be a part at all, and is left alone.
            if poses and self._drag(frame, objects):
                outcome = "dragged"
            self._go_home()
            return Look(frame, poses, None, outcome, self._watch.lap(), refusals)
        outcome = self._execute(pick)
        if outcome == "placed":
            self._placed, self._failed, self._drags = self._placed + 1, [], 0
        else:
            self._failed.append(pick.grasp.X_world_tcp)
        return Look(frame, poses, pick.grasp, outcome, self._watch.lap(), refusals)

    def _drag(self, frame: Frame, objects: Mask) -> bool:
        robot = self._robot
        if self._drags == MAX_DRAGS_IN_A_ROW or not robot.can_comply:
            return False
        self._drags += 1
        with self._watch("plan"):
            points, rng = object_points(frame, objects, spacing=0.004), np.random.default_rng(self._drags)
            drag = plan_drag(robot, self._source_name, points, self._pile(frame, objects), rng)
        if drag is None:
            return False
        with self._watch("drag"):
            robot.move_fingers(0, GRIP_FORCE)
            robot.follow(drag.approach)
            draw(robot, self._clock, drag)
            up = transform(translation=(0, 0, self._source.size[2] + HEADROOM))
            moves: list[Move] = [
                Straight(up @ robot.X_world_tcp(robot.arm.joint_positions()), LIFT_SPEED),
                robot.to_home,
            ]
            robot.follow(robot.plan(moves))
        return True

    def _look(self) -> tuple[Frame, Labels]:
        with self._watch("capture"):
            frame = self._camera.capture()
        with self._watch("segment"):
            return frame, self._segmenter.segment(frame, self._source_name)

    def _go_home(self) -> None:
        if not self._robot.is_home:
            with self._watch("retreat"):
                self._robot.follow(self._robot.plan([self._robot.to_home]))

    def _pile(self, frame: Frame, objects: Mask) -> Hull:
        """A box from the bin's floor up around all that was measured in it."""
        X_world_bin = self._source.X_world_floor
        points = apply(invert(X_world_bin), object_points(frame, objects, spacing=0.005))
        low, high = points.min(axis=0) * (1, 1, 0), points.max(axis=0)
        return RoundedBox(X_world_bin @ transform(translation=(low + high) / 2), (high - low) / 2).hull

    def _plan_first(
        self, grasps: list[Grasp], frame: Frame, poses: Sequence[PoseEstimate], pile: Hull, refusals: dict[str, int]
    ) -> _Pick | None:
        """Grasps that have just failed go last."""
        failed = np.reshape(self._failed, (-1, 4, 4))
        for grasp in sorted(grasps, key=lambda grasp: int(alike(failed, grasp.X_world_tcp).sum()))[:MAX_GRASPS_PLANNED]:
            pose = poses[grasp.pose_index]
            part = self._hulls[pose.part].moved(frame.X_world_camera @ pose.X_camera_part)
            X_world_now = self._robot.X_world_tcp(frame.joints)
            for X_world_tcp in sorted(grasp.twins, key=lambda X: -float(X[:3, 1] @ X_world_now[:3, 1])):
                try:
                    return self._plan(grasp, X_world_tcp, part, pile)
                except PlanningError as error:
                    if error.reason == "start_in_collision":
                        raise
                    reason = error.reason
            refusals[reason] = refusals.get(reason, 0) + 1
        return None

    def _plan(self, grasp: Grasp, X_world_tcp: Transform, part: Hull, pile: Hull) -> _Pick:
        """The way in and the way out, so that the arm takes no part that it cannot deliver."""
        rim = self._source.pose.xyz[2] + self._source.size[2]
        safe_height = max(rim, pile.points[:, 2].max()) + HEADROOM
        back = max((safe_height + 0.01 - X_world_tcp[2, 3]) / -X_world_tcp[2, 2], 0.05)
        X_world_pregrasp = X_world_tcp @ transform(translation=(0, 0, -back))
        moves: list[Move] = [ToPose([X_world_pregrasp]), Straight(X_world_tcp, APPROACH_SPEED)]
        approach = self._robot.plan(moves, opening=grasp.opening, obstacles=[pile])

        held = part.moved(invert(X_world_tcp))
        lift = transform(translation=(0, 0, safe_height - part.points[:, 2].min() + part.radius))
        moves = [Straight(lift @ X_world_tcp, LIFT_SPEED), ToPose(self._release_poses(held))]
        # Planned with the fingers open, which covers both the hold and the release.
        carry = self._robot.plan(moves, after=approach, opening=grasp.opening, held=held, obstacles=[pile])
        return _Pick(grasp, approach, carry, X_world_pregrasp)

    def _release_poses(self, held: Hull) -> list[Transform]:
        """Pointing down with the part just above the target's rim, over each of nine spots in turn."""
        reach = float(np.linalg.norm(held.points[:, :2], axis=1).max())
        room = np.maximum(np.array(self._target.size[:2]) / 2 - reach - 0.04, 0)
        spot = 0.8 * room * list(itertools.product((0, -1, 1), repeat=2))[self._placed % 9]
        height = self._target.size[2] + max(held.points[:, 2].max() + held.radius, 0.02) + 0.015
        yaws = np.arange(8) * math.tau / 8
        return [self._target.pose.matrix @ from_xyz_rpy((*spot, height), (math.pi, 0, yaw)) for yaw in yaws]

    def _execute(self, pick: _Pick) -> str:
        robot, grasp, width = self._robot, pick.grasp, self._robot.width
        with self._watch("approach"):
            # The fingers open on the way, if they can be done well before the pile.
            robot.gripper.start(grasp.opening, GRIP_FORCE)
            if abs(grasp.opening - width) / robot.jaws.speed > 0.4 * pick.approach.duration:
                robot.gripper.wait()
            robot.follow(pick.approach)
            robot.gripper.wait()
        with self._watch("grip"):
            width = robot.move_fingers(0, GRIP_FORCE)
        if width < EMPTY_HAND or abs(width - grasp.width) > WIDTH_TOLERANCE:
            with self._watch("retreat"):
                robot.move_fingers(grasp.opening, GRIP_FORCE)
                moves: list[Move] = [Straight(pick.X_world_pregrasp, LIFT_SPEED), self._robot.to_home]
                robot.follow(self._robot.plan(moves))
            return "missed" if width < EMPTY_HAND else "misgripped"
        with self._watch("carry"):
            robot.follow(pick.carry)
        with self._watch("release"):
            still_held = self._robot.width > EMPTY_HAND
            robot.move_fingers(grasp.opening, GRIP_FORCE)
        return "placed" if still_held else "dropped"
