"""How exactly cameras are calibrated and fixtures located. No hardware is involved."""

import os
from contextlib import closing
from itertools import chain

import numpy as np
from hardware_stand_ins.benches import cell_file, driver_for
from hardware_stand_ins.calibration_samples import VISP, apart, moved_cell, pairs, spoil, visp_pairs
from hardware_stand_ins.process import Remote
from hardware_stand_ins.ur_cell import CAMERA

from benchmarks.common import run_command, run_protocol, samples, scratch, table
from labhand.cell.model import load_cell
from labhand.formats.calibration_poses import read_poses
from labhand.formats.meshes import load_mesh
from labhand.jobs.calibration import rehearse
from labhand.nodes.launching.domains import graph_environment
from labhand.perception.calibration.board import Board
from labhand.perception.calibration.fixtures import locate_fixture
from labhand.perception.calibration.hand_eye import calibrate
from labhand.resources import built_in_or_file

COLUMNS = ("Samples", "Runs", "mm", "Degrees", "Remarks")
TOURS = [
    ("fr3_bin_stock", "camera", "arm"),
    ("ur5e_bin_stock", "camera", "arm"),
    ("fmb", "wrist", "arm"),
    ("fmb", "side", "arm"),
    ("ur5e_insertion", "wrist", "arm"),
    ("cloth", "camera", "left"),
]


def accuracy(options):
    quick, real = options.quick, samples("handeye").values()
    tours = _tours(TOURS[:1], 1, 10) if quick else _tours(TOURS, 3, 24)
    table(COLUMNS, chain(tours, _synthetic(1 if quick else 100), *map(_visp, real), _fixtures(1 if quick else 12)))


def graph(options):
    """`calibrate run --backend real`, on an emulated UR on loopback that holds a rendered board."""
    environment = graph_environment("sim")
    with scratch() as folder, closing(Remote("hardware_stand_ins.ur_cell.UrCell", environment, board=True)) as robot:
        cell = cell_file(folder, "ur5e_bin_stock", driver_for("ur", robot), CAMERA, watchdog=2)
        words = "calibrate", "run", cell, "--backend", "real", "--views", 8 if options.quick else 12
        held_back = run_command(*words, env=os.environ | environment)["held_back_error_mm"]
        error = apart(load_cell(str(cell)).cell.cameras["camera"].pose.matrix, robot.true_camera_pose())
        table(COLUMNS, [_row("A tour through the graph", [error], f"held back {held_back} mm; {robot.score()}")])


def _row(title, errors, remark=""):
    (mm, degrees), (worst_mm, worst_degrees) = np.median(errors, axis=0), np.max(errors, axis=0)
    return title, len(errors), f"{mm:.2f} ({worst_mm:.2f})", f"{degrees:.3f} ({worst_degrees:.3f})", remark


def _tours(tours, seeds, views):
    """Rendered pictures of the board. One sample in ten is then spoilt."""
    errors, collisions = [], 0
    for cell, camera, arm in tours:
        for seed in range(seeds):
            with scratch() as folder:
                clean, facts = rehearse(load_cell(cell), camera, arm, Board(), views, seed, folder)
                hands, targets = (read_poses(folder / file) for file in ("hand.csv", "target.csv"))
            spoil(targets, np.random.default_rng(seed))
            errors.append(apart(calibrate(clean.setup, hands, targets).X_mount_camera, np.array(facts["true_pose"])))
            collisions += facts["collisions"]
    yield _row("Simulated tours", errors, f"{collisions} collisions")


def _synthetic(seeds):
    """30 pairs with 0.5 mm and 0.1° of noise on each axis, one in ten spoilt."""
    errors, missed, wronged = [], 0, 0
    for setup in VISP:
        for rng in (np.random.default_rng([seed, setup == "eye-in-hand"]) for seed in range(seeds)):
            hands, targets, truth = pairs(setup, rng)
            bad = set(spoil(targets, rng))
            result = calibrate(setup, hands, targets)
            errors.append(apart(result.X_mount_camera, truth))
            missed, wronged = missed + len(bad - set(result.rejected)), wronged + len(set(result.rejected) - bad)
    within = sum(mm < 1 and degrees < 0.2 for mm, degrees in errors)
    yield _row("Synthetic pairs", errors, f"{within} within 1 mm and 0.2°; {missed} bad kept, {wronged} good rejected")


def _visp(folder):
    """Against ViSP's own answers, which are estimates too."""
    for setup, answer in VISP.items():
        result = calibrate(setup, *visp_pairs(folder / setup))
        remark = f"held back {1000 * result.held_back[0]:.1f} mm, rejected {result.rejected}, scale {result.scale}"
        yield _row(f"ViSP's {setup} set", [apart(result.X_mount_camera, answer)], remark)


def _fixtures(seeds):
    """The simulated camera's own pose is off by 1 mm and 0.2°, which is part of these errors."""
    model, part = load_cell("fr3_bin_stock"), load_mesh(built_in_or_file("part", "bracket")).mesh
    scenes = [moved_cell(model, part, seed, count=6) for seed in range(seeds)]
    for name in ("bin", "table"):
        errors = [apart(locate_fixture(model.cell, name, frame), truth[name]) for frame, truth in scenes]
        yield _row(f"A simulated {name}", errors)


if __name__ == "__main__":
    run_protocol(__doc__, accuracy, graph)
