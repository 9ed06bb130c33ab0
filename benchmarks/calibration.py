"""The figures of docs/calibration.md. Run: ./labhand exec python benchmarks/calibration.py [PART ...]"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "test"))

from hardware_stand_ins.calibration_samples import VISP, apart, moved_cell, pairs, spoil, visp_pairs

from labhand.cell.model import load_cell
from labhand.formats.calibration_poses import read_poses
from labhand.formats.meshes import load_mesh
from labhand.jobs.calibration import rehearse
from labhand.perception.calibration.board import Board
from labhand.perception.calibration.fixtures import locate_fixture
from labhand.perception.calibration.hand_eye import calibrate
from labhand.resources import built_in_or_file

TOURS = [
    ("fr3_bin_stock", "camera", "arm"),
    ("ur5e_bin_stock", "camera", "arm"),
    ("fmb", "wrist", "arm"),
    ("fmb", "side", "arm"),
    ("ur5e_insertion", "wrist", "arm"),
    ("cloth", "camera", "left"),
]


def show(title, errors, remark=""):
    (mm, degrees), (worst_mm, worst_degrees) = np.median(errors, axis=0), np.max(errors, axis=0)
    figures = f"median {mm:.2f} mm {degrees:.3f}°, worst {worst_mm:.2f} mm {worst_degrees:.3f}°"
    print(f"{title:28}{len(errors):4} runs: {figures}  {remark}", flush=True)


def tours():
    """Rendered pictures of the board. One sample in ten is then spoilt."""
    for cell, camera, arm in TOURS:
        errors, collisions = [], 0
        for seed in range(3):
            with tempfile.TemporaryDirectory() as name:
                clean, facts = rehearse(load_cell(cell), camera, arm, Board(), 24, seed, Path(name))
                hands, targets = (read_poses(Path(name) / file) for file in ("hand.csv", "target.csv"))
            spoil(targets, np.random.default_rng(seed))
            errors.append(apart(calibrate(clean.setup, hands, targets).X_mount_camera, np.array(facts["true_pose"])))
            collisions += facts["collisions"]
        show(f"{cell} {camera}", errors, f"{collisions} collisions")


def synthetic():
    """30 pairs with 0.5 mm and 0.1° of noise on each axis, one in ten spoilt."""
    for setup in VISP:
        errors, missed, wronged = [], 0, 0
        for rng in (np.random.default_rng([seed, setup == "eye-in-hand"]) for seed in range(100)):
            hands, targets, truth = pairs(setup, rng)
            bad = set(spoil(targets, rng))
            result = calibrate(setup, hands, targets)
            errors.append(apart(result.X_mount_camera, truth))
            missed, wronged = missed + len(bad - set(result.rejected)), wronged + len(set(result.rejected) - bad)
        within = sum(mm < 1 and degrees < 0.2 for mm, degrees in errors)
        show(setup, errors, f"{within} within 1 mm and 0.2°; {missed} bad kept, {wronged} good rejected")


def visp():
    """Against ViSP's own answers, which are estimates too. Needs LABHAND_TEST_DATA."""
    for setup, answer in VISP.items():
        result = calibrate(setup, *visp_pairs(Path(os.environ["LABHAND_TEST_DATA"]) / "handeye" / setup))
        remark = f"held back {1000 * result.held_back[0]:.1f} mm, rejected {result.rejected}, scale {result.scale}"
        show(f"ViSP {setup}", [apart(result.X_mount_camera, answer)], remark)


def fixtures():
    """The simulated camera's own pose is off by 1 mm and 0.2°, which is part of these errors."""
    model, part = load_cell("fr3_bin_stock"), load_mesh(built_in_or_file("part", "bracket")).mesh
    scenes = [moved_cell(model, part, seed, count=6) for seed in range(12)]
    for name in ("bin", "table"):
        show(name, [apart(locate_fixture(model.cell, name, frame), truth[name]) for frame, truth in scenes])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (synthetic, visp, fixtures, tours)}
    for name in sys.argv[1:] or parts:
        parts[name]()
