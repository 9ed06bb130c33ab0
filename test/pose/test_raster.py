import numpy as np
import pytest
import trimesh
from pose.scenes import BLOCK, CAMERA
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from labhand.geometry.mesh import Mesh, diameter, face_normals_and_areas, surface_centre
from labhand.geometry.raster import render_depth
from labhand.geometry.simplify import simplified
from labhand.geometry.transforms import transform


@pytest.mark.parametrize("seed", range(8))
def test_a_box_renders_as_rays_hit_it(seed):
    random = np.random.default_rng(seed)
    X = transform(Rotation.random(rng=random).as_matrix(), random.uniform((-0.17, -0.12, 0.3), (0.17, 0.12, 0.4)))
    rays = CAMERA.unproject(np.ones((480, 640), np.float32)) @ X[:3, :3]
    eye, half = -X[:3, 3] @ X[:3, :3], BLOCK.vertices.max(axis=0)
    slabs = np.sort([(-half - eye) / rays, (half - eye) / rays], axis=0)
    enters, leaves = slabs[0].max(axis=-1), slabs[1].min(axis=-1)
    expected = np.where(enters < leaves, enters, 0)
    assert np.count_nonzero(expected) > 1000
    assert np.count_nonzero(np.abs(render_depth(BLOCK, X, CAMERA) - expected) > 1e-5) <= 2


@pytest.mark.parametrize("place", [(0, 0, -1), (5, 0, 1), (0, -5, 1)])
def test_what_is_out_of_view_renders_nothing(place):
    assert not render_depth(BLOCK, transform(translation=place), CAMERA).any()


def test_binned_and_cropped_cameras_see_the_same_rays():
    rays = CAMERA.unproject(np.ones((480, 640), np.float32))
    binned = CAMERA.binned(4).unproject(np.ones((120, 160), np.float32))
    assert binned == pytest.approx(rays.reshape(120, 4, 160, 4, 3).mean(axis=(1, 3)), abs=1e-6)
    cropped = CAMERA.cropped(30, 50, 20, 10).unproject(np.ones((10, 20), np.float32))
    assert cropped == pytest.approx(rays[50:60, 30:50], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_diameter_is_the_largest_distance(seed):
    points = np.random.default_rng(seed).uniform(-1, 1, (500, 3)) * (1, 0.7, 0.4) + 100
    assert diameter(points) == pytest.approx(pdist(points).max(), rel=0.005)


def test_simplifying_keeps_the_shape():
    fine = trimesh.creation.icosphere(7, radius=0.03)
    coarse = simplified(Mesh(fine.vertices + 5.0, fine.faces), 2000)
    assert len(coarse.faces) <= 2100
    assert np.linalg.norm(coarse.vertices - 5, axis=1) == pytest.approx(0.03, abs=2e-4)
    assert face_normals_and_areas(coarse)[1].sum() == pytest.approx(4 * np.pi * 0.03**2, rel=0.01)
    assert surface_centre(coarse) == pytest.approx(5, abs=1e-4)
