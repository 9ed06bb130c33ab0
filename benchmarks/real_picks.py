"""Draws the model-free picks on the real frames of a BOP data set, such as IC-BIN. There is no truth to score them by.

./labhand exec python benchmarks/real_picks.py DATASET picks.jpg

Each frame is a row: the quality map of the jaws with their five best picks, and the same for the cup.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from labhand.cell.model import CellModel, load_cell
from labhand.devices.protocols import Frame
from labhand.evaluation.grasp_overlay import draw_grasp
from labhand.formats.bop import BopDataset, ImageId
from labhand.geometry.transforms import apply, invert, transform
from labhand.grasping.unknown.height_map import HeightMap
from labhand.grasping.unknown.selector import HeightMapSelector
from labhand.perception.segmentation import world_points


def table_frame(points):
    """`X_table_camera`, from the plane that most points lie on."""
    rng, some = np.random.default_rng(0), points[::50]
    a, b, c = some[rng.integers(len(some), size=(3, 300))]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    near = np.abs(some @ normals.T - (a * normals).sum(axis=1)) < 0.005
    table = some[near[:, (near.sum(axis=0) * (np.abs(normals[:, 2]) > 0.3)).argmax()]]
    normal = np.linalg.eigh(np.cov(table.T))[1][:, 0]
    turn = Rotation.align_vectors([0, 0, 1], -normal * np.sign(normal[2]))[0].as_matrix()
    return transform(turn, -turn @ table.mean(axis=0))


def pile_of(frame):
    """The raised region in the middle of the picture is taken for the pile, with its box."""
    measured = frame.depth > 0
    points, raised = world_points(frame, measured), np.zeros(measured.shape, bool)
    raised[measured] = points[:, 2] > 0.02
    regions = ndimage.label(ndimage.binary_closing(raised, iterations=3))[0]
    rows, columns = regions.shape
    middle = regions[rows // 3 : 2 * rows // 3, columns // 3 : 2 * columns // 3]
    return HeightMap.of(points, (raised & (regions == np.bincount(middle[middle > 0]).argmax()))[measured])


def draw(frame, rgb, relief, selector):
    began = time.process_time()
    grasps = [grasp for grasp in selector.on(relief, 0.0) if not grasp.refusal]
    print(f"{len(grasps):3} picks in {time.process_time() - began:.2f} s", end="   ")
    quality, picture = selector.quality_map(relief, 0.0).quality, rgb.copy()
    cells = np.nonzero(quality > 0.1 * quality.max())
    points = apply(invert(frame.X_world_camera), np.column_stack([relief.xy(*cells), relief.heights[cells]]))
    for pixel, share in zip(frame.intrinsics.project(points), quality[cells] / quality.max(), strict=True):
        cv2.circle(picture, np.rint(pixel).astype(int).tolist(), 1, (0, int(110 + 145 * share), 0), -1)
    for grasp in grasps[:5]:
        draw_grasp(picture, frame, grasp)
    return picture


def main():
    folder, rows = Path(sys.argv[1]), []
    dataset = BopDataset.open(folder)
    cells = [load_cell(name).cell.model_copy(update={"fixtures": {}}) for name in ("ur5e_bin", "ur5e_bin_suction")]
    selectors = [HeightMapSelector(CellModel(cell), "arm", {}) for cell in cells]
    for path in sorted(folder.glob("test/*/rgb/*.png")):
        depth, lens = dataset.depth(ImageId(int(path.parents[1].name), int(path.stem)))
        frame = Frame("camera", 0.0, depth, lens, table_frame(lens.unproject(depth)[depth > 0]), {})
        relief, rgb = pile_of(frame), cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        rows.append(np.hstack([draw(frame, rgb, relief, selector) for selector in selectors]))
        print(path.relative_to(folder))
    cv2.imwrite(sys.argv[2], np.vstack(rows)[..., ::-1])


if __name__ == "__main__":
    main()
