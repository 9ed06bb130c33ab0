import numpy as np
import pytest
import trimesh
from pose.scenes import BLOCK, BRACKET, CAN, IDENTITY, STEP, box, union
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from labhand.errors import InputError
from labhand.evaluation.pose_errors import mssd
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_rotvec, invert, transform
from labhand.perception.pose import PartModel
from labhand.perception.pose.icp import register

SHAPES = {
    "bracket": (BRACKET, 1, 0),
    "block": (BLOCK, 4, 0),
    "cube": (union(box((0, 0, 0), (40, 40, 40))), 24, 0),
    "hexagon": (union(trimesh.creation.cylinder(0.02, 0.015, sections=6)), 12, 0),
    "can": (CAN, 2, 1),
    "cone": (union(trimesh.creation.cone(0.02, 0.05, sections=48)), 1, 1),
    "ball": (union(trimesh.creation.icosphere(3, 0.02)), 1, 3),
    "can with a lug": (union(trimesh.creation.cylinder(0.02, 0.06), box((18, -3, 15), (26, 3, 25))), 1, 0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_symmetries_are_found_however_the_mesh_is_placed(name):
    mesh, discrete, axes = SHAPES[name]
    X = transform(Rotation.random(rng=np.random.default_rng(3)).as_matrix(), (0.4, -2.0, 1.0))
    placed = trimesh.Trimesh(apply(X, mesh.vertices), mesh.faces)
    model = PartModel.of(Mesh(placed.vertices, placed.faces))
    assert (len(model.symmetries.discrete), len(model.symmetries.axes)) == (discrete, axes)
    surface = KDTree(trimesh.sample.sample_surface(placed, 40_000, seed=0)[0])
    for S in model.part_symmetries:
        assert surface.query(apply(S, placed.vertices))[0].max() < 0.025 * model.diameter


@pytest.mark.parametrize("seed", range(6))
def test_icp_recovers_a_displacement_despite_outliers(seed):
    random = np.random.default_rng(seed)
    model = PartModel.of(STEP)
    points = trimesh.sample.sample_surface(trimesh.Trimesh(STEP.vertices, STEP.faces), 2000, seed=seed)[0]
    points = np.vstack([points + random.normal(0, 5e-4, points.shape), random.uniform(-0.1, 0.1, (300, 3))])
    X_model_cloud = from_xyz_rotvec(random.normal(0, 0.002, 3), random.normal(0, 0.07, 3))
    cloud = apply(invert(X_model_cloud) @ model.X_model_part, points)
    found = register(model.grid, cloud, IDENTITY, reach=0.008)[0]
    assert mssd(found, X_model_cloud, STEP.vertices, IDENTITY) < 4e-4


def test_a_prepared_mesh_comes_back_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LABHAND_CACHE", str(tmp_path))
    first = PartModel.of(STEP)
    (entry,) = tmp_path.rglob("*.npz")
    written = entry.stat().st_mtime_ns
    assert np.array_equal(PartModel.of(STEP).pairs.entries, first.pairs.entries)
    assert entry.stat().st_mtime_ns == written


def test_a_mesh_without_area_is_refused():
    with pytest.raises(InputError, match="no surface"):
        PartModel.of(Mesh(np.outer([0, 1, 2], [0.01, 0, 0]), np.array([[0, 1, 2]])))
