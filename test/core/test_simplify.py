import numpy as np
import pytest
import trimesh
from manifold3d import Manifold

from labhand.geometry.mesh import Mesh
from labhand.geometry.simplify import simplified


def test_finely_tessellated_bores_are_lightened_and_keep_their_shape():
    sides = 1250
    block = Manifold.cube((44, 14, 6)) + Manifold.cylinder(14, 10, 10, sides).rotate((-90, 0, 0)).translate((18, 0, 10))
    for x in (4, 38):
        block -= Manifold.cylinder(8, 2.2, 2.2, sides).translate((x, 7, -1))
    exported = block.to_mesh()
    light = simplified(Mesh(np.array(exported.vert_properties, float) / 1000, np.array(exported.tri_verts, int)), 2000)
    assert len(exported.tri_verts) > 10_000 and len(light.faces) <= 2400
    assert trimesh.Trimesh(1000 * light.vertices, light.faces).volume == pytest.approx(block.volume(), rel=0.005)
