"""Picks without a mesh, on the real frames of IC-BIN. There is no truth to score them by, so they are drawn."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks.common import run_protocol, sample, table, timed
from labhand.cell.model import CellModel, load_cell
from labhand.devices.protocols import Frame
from labhand.evaluation.grasp_overlay import draw_grasp
from labhand.formats.bop import BopDataset
from labhand.formats.images import save_picture
from labhand.geometry.transforms import apply, invert, transform
from labhand.grasping.unknown.height_map import HeightMap
from labhand.grasping.unknown.selector import HeightMapSelector
from labhand.perception.segmentation import world_points


def draw(options):
    """A row of the picture for each frame: the quality map and the five best picks, of the jaws and of the cup."""
    dataset, rows, pictures = BopDataset.open(sample("icbin")), [], []
    cells = [load_cell(name).cell.model_copy(update={"fixtures": {}}) for name in ("ur5e_bin", "ur5e_bin_suction")]
    selectors = [HeightMapSelector(CellModel(cell), "arm", {}) for cell in cells]
    for image in dataset.images()[: 1 if options.quick else None]:
        depth, lens = dataset.depth(image)
        frame = Frame("camera", 0.0, depth, lens, _table_frame(lens.unproject(depth)[depth > 0]), {})
        relief, rgb = _pile_of(frame), dataset.picture(image, depth.shape)
        row, halves = [f"{image.scene}/{image.image}"], []
        for selector in selectors:
            seconds, grasps = timed(selector.on, relief, 0.0)
            usable = [grasp for grasp in grasps if not grasp.refusal]
            row.append(f"{len(usable)} in {seconds.cpu:.2f} s")
            halves.append(_picture(frame, rgb, relief, selector, usable))
        rows.append(row)
        pictures.append(np.hstack(halves))
    table(("Frame", "Picks of the jaws", "Picks of the cup"), rows)
    save_picture(options.out / "real_picks.jpg", np.vstack(pictures))
    print("![The picks](real_picks.jpg)\n")


def _table_frame(points):
    """`X_table_camera`, from the plane that most points lie on."""
    rng, some = np.random.default_rng(0), points[::50]
    a, b, c = some[rng.integers(len(some), size=(3, 300))]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    near = np.abs(some @ normals.T - (a * normals).sum(axis=1)) < 0.005
    plane = some[near[:, (near.sum(axis=0) * (np.abs(normals[:, 2]) > 0.3)).argmax()]]
    normal = np.linalg.eigh(np.cov(plane.T))[1][:, 0]
    turn = Rotation.align_vectors([0, 0, 1], -normal * np.sign(normal[2]))[0].as_matrix()
    return transform(turn, -turn @ plane.mean(axis=0))


def _pile_of(frame):
    """The raised region in the middle of the picture is taken for the pile, with its box."""
    measured = frame.depth > 0
    points, raised = world_points(frame, measured), np.zeros(measured.shape, bool)
    raised[measured] = points[:, 2] > 0.02
    regions = ndimage.label(ndimage.binary_closing(raised, iterations=3))[0]
    rows, columns = regions.shape
    middle = regions[rows // 3 : 2 * rows // 3, columns // 3 : 2 * columns // 3]
    return HeightMap.of(points, (raised & (regions == np.bincount(middle[middle > 0]).argmax()))[measured])


def _picture(frame, rgb, relief, selector, grasps):
    quality, picture = selector.quality_map(relief, 0.0).quality, rgb.copy()
    cells = np.nonzero(quality > 0.1 * quality.max())
    points = apply(invert(frame.X_world_camera), np.column_stack([relief.xy(*cells), relief.heights[cells]]))
    for pixel, share in zip(frame.intrinsics.project(points), quality[cells] / quality.max(), strict=True):
        cv2.circle(picture, np.rint(pixel).astype(int).tolist(), 1, (0, int(110 + 145 * share), 0), -1)
    for grasp in grasps[:5]:
        draw_grasp(picture, frame, grasp)
    return picture


if __name__ == "__main__":
    run_protocol(__doc__, draw)
