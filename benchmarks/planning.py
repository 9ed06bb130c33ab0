"""Goal pose to checked, timed trajectory, beside roboplan."""

import re

import numpy as np
import yaml
from roboplan import core, rrt, simple_ik, toppra

from benchmarks.common import run_protocol, scratch, table, timed
from labhand.cell.model import CellModel, load_cell
from labhand.cell.schema import Cell
from labhand.geometry.transforms import from_xyz_rpy
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError, PlanRequest, ToPose
from labhand.nodes.moveit.settings import semantic_description

COLUMNS = ("Queries", "Solved", "Median ms", "Mean ms", "Motion (s)", "Path (rad)", "Collide")
WALL = {"wall": {"shape": "box", "size": [0.4, 0.02, 0.36], "pose": {"xyz": [0.55, 0, 0.18]}}}
LID = {"lid": {"shape": "box", "size": [0.3, 0.25, 0.02], "pose": {"xyz": [0.65, -0.3, 0.5]}}}
LEFT, RIGHT = ((0.38, 0.12, 0.12), (0.6, 0.32, 0.25)), ((0.38, -0.32, 0.12), (0.6, -0.12, 0.25))
PROBLEMS = {
    f"{cell}, {name}": (f"{cell}_bin_stock", "arm", fixtures, LEFT, RIGHT)
    for name, fixtures in (("bin to bin", {}), ("over a wall", WALL), ("under a shelf", WALL | LID))
    for cell in ("fr3", "ur5e")
} | {"two arms": ("cloth", "left", {}, ((-0.5, -0.1, 0.1), (-0.3, 0.3, 0.5)), ((0.2, -0.1, 0.1), (0.45, 0.3, 0.5)))}


class Roboplan:
    """At its defaults, but with RRT-Connect, room to finish, and whichever spline gives the quicker motions."""

    def __init__(self, model, arm):
        self.arm, self.speed = model.arms[arm], model.cell.speed
        # Pinocchio cannot read the Robotiq's mimic joints, so each is set to its driver's position.
        urdf = re.sub("<mimic [^>]*>", "", model.urdf)
        self.scene = scene = core.Scene("cell", core.loadUrdfSceneDescriptionFromXml(urdf))
        self.drivers = [model.joints[name].driver for name in scene.getJointNames()]
        scene.importSrdf(semantic_description(model))
        limits = zip(self.arm.joints, self.arm.limits.acceleration.tolist(), strict=True)
        with scratch() as folder:
            file = folder / "limits.yaml"
            file.write_text(yaml.dump({"joint_limits": {name: {"max_acceleration": [a]} for name, a in limits}}))
            scene.importJointLimitsFromConfig(core.loadJointLimitsConfig(file))
        self.ik = simple_ik.SimpleIk(scene, simple_ik.SimpleIkOptions(arm, max_time=5, max_restarts=50))
        self.rrt = rrt.RRT(scene, rrt.RRTOptions(arm, max_nodes=20_000, max_planning_time=5, rrt_connect=True))
        self.shortcutter = core.PathShortcutter(scene, core.PathShortcuttingOptions(arm))
        self.timer = toppra.PathParameterizerTOPPRA(scene, arm)
        self.ik.setRngSeed(1)
        self.rrt.setRngSeed(1)

    def plan(self, request, mode):
        self.scene.setJointPositions(np.array([request.start[name] for name in self.drivers]))
        start = core.JointConfiguration(self.arm.joints, np.array([request.start[name] for name in self.arm.joints]))
        pose = core.CartesianConfiguration("", self.arm.tcp, np.asfortranarray(request.moves[0].X_world_tcps[0]))
        if not self.ik.solveIk(pose, start, goal := core.JointConfiguration()):
            raise RuntimeError("no inverse kinematics")
        path = self.shortcutter.shortcut(self.rrt.plan(start, goal))
        return self.timer.generate(path, toppra.TOPPRAOptions(0.01, mode, self.speed, self.speed))


def queries(options):
    titles, count = (list(PROBLEMS)[:1], 2) if options.quick else (PROBLEMS, options.count)
    table(COLUMNS, (_row(title, count, options.seed) for title in titles))


def _requests(model, name, regions, count, rng):
    """Between poses that point down within 0.3 rad, and at which the arm can stand 15 mm clear."""
    kinematics, arm = Kinematics(model), model.arms[name]
    collision, solver = CollisionModel(kinematics, arm), kinematics.solver(arm)
    others = model.home
    if len(model.arms) > 1:
        between = from_xyz_rpy((-0.05, 0.1, 0.35), (np.pi, 0, 0))
        others |= MotionPlanner(model).plan(PlanRequest("right", others, [ToPose([between])])).end
    checker = collision.checker(kinematics.configuration(others))

    def stand(low, high):
        while True:
            X = from_xyz_rpy(rng.uniform(low, high), rng.uniform(-1, 1, 3) * (0.3, 0.3, 1.5) + (np.pi, 0, 0))
            q = solver.track(X[None], np.array(model.cell.arms[name].home) + rng.normal(0, 0.3, len(arm.joints)))
            if q is not None and checker.is_free(q, 0.015):
                return X, dict(zip(arm.joints, q[0].tolist(), strict=True))

    for _ in range(count):
        here, there = rng.permutation(regions)
        yield PlanRequest(name, others | stand(*here)[1], [ToPose([stand(*there)[0]])]), checker


def _measure(plan, request, checker, *arguments):
    """Milliseconds of CPU, seconds of motion, radians of path, and whether the motion collides."""
    try:
        seconds, trajectory = timed(plan, request, *arguments)
    except (PlanningError, RuntimeError):
        return [np.nan] * 4
    path = np.array(trajectory.positions)
    length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    return [1000 * seconds.cpu, trajectory.times[-1], length, checker.clearance(path, 0.001)[0] <= 0]


def _row(title, count, seed):
    cell, arm, fixtures, *regions = PROBLEMS[title]
    values = load_cell(cell).cell.model_dump(exclude_unset=True)
    model = CellModel(Cell.checked(values | {"fixtures": values["fixtures"] | fixtures}, title))
    planner, peer = MotionPlanner(model), Roboplan(model, arm)
    planner.warm_up()
    modes = toppra.SplineFittingMode.Adaptive, toppra.SplineFittingMode.LinearBlend
    rows = [
        [_measure(planner.plan, *query), *(_measure(peer.plan, *query, mode) for mode in modes)]
        for query in _requests(model, arm, regions, count, np.random.default_rng(seed))
    ]
    ours, *peers = np.array(rows, dtype=float).transpose(1, 0, 2)
    pair = np.array([ours, min(peers, key=lambda runs: np.nanmean(runs[:, 1]))])
    solved = np.isfinite(pair[:, :, 0])
    both = pair[:, solved.all(axis=0)]
    columns = [
        (solved.sum(axis=1), "d"),
        (np.median(both[:, :, 0], axis=1), ".1f"),
        *((both[:, :, column].mean(axis=1), form) for column, form in enumerate([".1f", ".2f", ".2f"])),
        (np.nansum(pair[:, :, 3], axis=1), ".0f"),
    ]
    return title, *(f"{a:{form}} / {b:{form}}" for (a, b), form in columns)


if __name__ == "__main__":
    run_protocol(__doc__, queries, seed=1, count=30)
