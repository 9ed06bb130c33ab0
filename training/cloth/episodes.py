"""Simulate grasps to learn from, with grippers that float free of the arms."""

import argparse
import copy
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from labhand.cell.model import load_cell
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Ints, Mask, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import from_xyz_rotvec, invert, transform
from labhand.grasping.cloth.approach import UP, tcp_pose, twins
from labhand.grasping.cloth.baselines import lowest_point_grasps
from labhand.grasping.cloth.learned import expected_coverage
from labhand.grasping.cloth.network import Network
from labhand.grasping.cloth.relief import Relief
from labhand.perception.cloth import cloth_points
from labhand.sim.camera import degrade
from labhand.sim.cloth_unfolding.garments import Garment, random_garment
from labhand.sim.cloth_unfolding.hands import PARKED, FloatingHands
from labhand.sim.cloth_unfolding.staging import Stage
from labhand.tasks.cloth_unfolding.station import MAX_GAP, SLACK, TENSION
from training.cloth.oracle import AREAS, cues, distances_along, truth_of

MODEL = load_cell("cloth")
assert MODEL.cell.cloth_unfolding is not None
STAGE = Stage(MODEL, MODEL.cell.cloth_unfolding)
ARMS = "left", "right"
HELD_POINT = STAGE.station.hang_pose("left")[:3, 3]
BASES = np.array([MODEL.cell.arms[arm].pose.xyz for arm in ARMS])
GRASPS_PER_GARMENT, HANGS_PER_GARMENT, PINCHES_PER_HANG = 4, 5, 14


def garment_for(seed: int) -> Garment:
    """From another stream of random numbers than any trial's."""
    return random_garment(("towel", "shirt")[seed % 2], np.random.default_rng([seed, 1]))


def look(garment: Garment, positions: Floats, rng: np.random.Generator) -> tuple[Frame, Mask]:
    """The cloth alone, through the simulated camera's faults."""
    lens = STAGE.lens
    patch = render_patch(Mesh(positions, garment.faces), invert(STAGE.X_world_camera), lens)
    crop = Intrinsics(*patch.depth.shape[::-1], lens.fx, lens.fy, lens.cx - patch.left, lens.cy - patch.top)
    depth = degrade(patch.depth, crop, rng)
    return Frame("camera", 0.0, depth, crop, STAGE.X_world_camera, {}), depth > 0


def nearest_twin(X_world_goal: Transform, X_world_now: Transform) -> Transform:
    return twins(X_world_goal, like=X_world_now)[0]


def grasp(hands: FloatingHands, grasper: int, X_world_tcp: Transform) -> None:
    poses, widths = list(hands.X_world_tcps.copy()), list(hands.widths)
    hands.put(grasper, X_world_tcp @ transform(translation=(0, 0, -0.09)))
    poses[grasper], widths[grasper] = X_world_tcp, 0.0
    hands.move(0.45, poses)
    hands.move(0.55, widths=widths)


def stretch(hands: FloatingHands) -> None:
    gap = SLACK * float(np.linalg.norm(np.diff(hands.X_world_tcps[:, :3, 3], axis=0)))
    goals = [STAGE.station.stretch_pose(arm, max(gap, 0.08)) for arm in ARMS]
    hands.move(1.3, list(map(nearest_twin, goals, hands.X_world_tcps)))
    hands.stretch(TENSION, MAX_GAP)
    hands.move(0.5)


def settle(hands: FloatingHands, seconds: float = 2.5) -> None:
    """Critical damping reaches the rest that the task waits for in a fraction of the time."""
    hands.move(0.2)
    for _ in range(round(seconds / 0.1)):
        hands.cloth.velocities *= 0.72
        hands.move(0.1)


def hang(hands: FloatingHands, holder: int) -> None:
    poses, widths, other = list(hands.X_world_tcps.copy()), list(hands.widths), 1 - holder
    widths[other] = STAGE.hand.jaws.max_width
    hands.move(0.2, widths=widths)
    poses[other] = poses[other] @ from_xyz_rotvec((0, 0, -0.25), (0, 0, 1.5))
    poses[holder] = nearest_twin(STAGE.station.hang_pose(ARMS[holder]), poses[holder])
    hands.move(1.2, poses)
    hands.put(other, PARKED[other])


def hang_by(hands: FloatingHands, point: Floats, rng: np.random.Generator) -> None:
    """From spread out in the air to hanging from the right hand by this point of the pattern."""
    station, flat = STAGE.station, (hands.cloth.garment.flat - point * (1, 1, 0)) * (rng.choice([-1, 1]), 1, 1)
    x, y, _ = flat.mean(axis=0)
    flat = Rotation.from_euler("z", -np.arctan2(y, x) - rng.uniform(0.3, 1.1)).apply(flat)
    flat[:, 2] += flat[:, :2] ** 2 @ rng.normal(0, 0.4, 2)
    start = HELD_POINT - 0.2 * station.forward
    hands.cloth.place(flat @ [station.leftward, UP, station.forward] + start)
    hands.X_world_tcps[1], hands.widths[1] = tcp_pose(start, station.leftward), 0.02
    hands.move(0.03, widths=(hands.widths[0], 0))
    hands.move(0.8, [PARKED[0], twins(station.hang_pose("right"))[rng.integers(2)]])


def held_by(hands: FloatingHands, hand: int) -> Mask:
    cloth = hands.cloth
    return np.isin(np.arange(len(cloth.positions)), cloth.surface.samples[cloth.pinched.get(hand, [])])


def hang_by_an_extremity(hands: FloatingHands, rng: np.random.Generator) -> None:
    """The procedure's lowest point is mostly a corner, but on a shirt often anywhere on the waist or a cuff."""
    garment = hands.cloth.garment
    flat, on_hem = garment.flat, rng.random() < (0.4 if garment.kind == "shirt" else 0.1)
    furthest = flat[rng.choice(garment.hems.ravel()) if on_hem else np.argmax(flat[:, :2] @ rng.normal(size=2))]
    hang_by(hands, rng.choice(flat[np.linalg.norm(flat - furthest, axis=1) < rng.choice([0.03, 0.04, 0.06, 0.1])]), rng)


def state_of(hands: FloatingHands, holder: int) -> dict[str, ArrayLike]:
    return {"hanging": hands.cloth.positions.astype(np.float32), "held": held_by(hands, holder), "holder": holder}


def candidates(hands: FloatingHands, holder: int, rng: np.random.Generator) -> tuple[Relief, Ints]:
    points = cloth_points(*look(hands.cloth.garment, hands.cloth.positions, rng))
    relief = Relief(points, HELD_POINT, STAGE.X_world_camera[:3, 3], BASES[1 - holder])
    return relief, relief.edge_cells()


def simulate_hangs(seed: int) -> list[dict[str, ArrayLike]]:
    """Hangs alone are by far the cheapest."""
    hands, rng, rows = STAGE.hands(garment_for(seed)), np.random.default_rng([seed, 2]), []
    for _ in range(HANGS_PER_GARMENT):
        hang_by_an_extremity(hands, rng)
        settle(hands, 1.5)
        if held_by(hands, 1).any():
            rows.append(state_of(hands, 1))
    return rows


def simulate_pinches(seed: int) -> list[dict[str, ArrayLike]]:
    """What promising grasps really take. They are not carried on to the stretch."""
    garment, rng, rows = garment_for(seed), np.random.default_rng([seed, 3]), []
    hands, distances = STAGE.hands(garment), distances_along(garment)
    for _ in range(2):
        hang_by_an_extremity(hands, rng)
        settle(hands)
        if not held_by(hands, 1).any():
            continue
        relief, cells = candidates(hands, 1, rng)
        poses = relief.grasps(cells)
        guesses = cues(truth_of(garment, distances, held_by(hands, 1)), hands.cloth.sample_points, poses)
        promise = guesses[..., AREAS : AREAS + 3].max(axis=-1).ravel()
        chosen = poses.reshape(-1, 4, 4)[np.argsort(-promise - rng.gumbel(0, 0.06, len(promise)))[:PINCHES_PER_HANG]]
        taken = []
        for X_world_tcp in chosen:
            grasp(trial := copy.deepcopy(hands), 0, X_world_tcp)
            taken.append(held_by(trial, 0))
        rows.append(state_of(hands, 1) | {"grasps": chosen, "taken": np.array(taken)})
    return rows


def simulate_grasps(seed: int) -> list[dict[str, ArrayLike]]:
    """The procedure's lowest point, then the ranker's choices, each from the hang that the last one leaves."""
    garment, rng, rows = garment_for(seed), np.random.default_rng([seed, 4]), []
    hands, holder, ranker = STAGE.hands(garment), 1, Network.load("ranker")
    hang_by(hands, rng.choice(garment.flat), rng)
    for turn in range(GRASPS_PER_GARMENT):
        if turn:
            hang(hands, holder)
        settle(hands)
        if not held_by(hands, holder).any():
            break
        row = state_of(hands, holder)
        relief, cells = candidates(hands, holder, rng)
        if turn and len(cells):
            X_world_tcp = relief.grasps(cells).reshape(-1, 4, 4)[
                expected_coverage(ranker(relief.features(cells))).argmax()
            ]
        else:
            points = cloth_points(*look(garment, hands.cloth.positions, rng))
            X_world_tcp = lowest_point_grasps(points, STAGE.station.forward)[0].X_world_tcp
        grasp(hands, 1 - holder, X_world_tcp)
        if (taken := held_by(hands, 1 - holder)).any():
            stretch(hands)
            holder = 1 - holder
        row |= {"grasps": X_world_tcp[None], "taken": taken[None], "grippers": hands.X_world_tcps[:, :3, 3].copy()}
        rows.append(
            row
            | {"result": hands.cloth.positions.astype(np.float32), "area": STAGE.area(garment, hands.cloth.positions)}
        )
    return rows


def main() -> None:
    kinds = {"grasps": simulate_grasps, "pinches": simulate_pinches, "hangs": simulate_hangs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("folder", type=Path, help="a file for each seed goes into its subfolder KIND")
    parser.add_argument("first_seed", type=int)
    parser.add_argument("last_seed", type=int)
    arguments = parser.parse_args()
    folder = arguments.folder / arguments.kind
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(arguments.first_seed, arguments.last_seed + 1):
        if not (folder / f"{seed}.npz").exists() and (rows := kinds[arguments.kind](seed)):
            columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            np.savez(folder / f"{seed}.npz", reference=STAGE.reference_area(garment_for(seed)), **columns)


if __name__ == "__main__":
    main()
