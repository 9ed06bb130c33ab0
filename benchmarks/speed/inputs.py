"""Parts, cells and seeds that no other benchmark or test uses, so that nothing has been tuned to them."""

import math

import manifold3d
import trimesh
import yaml

from labhand.resources import built_in_or_file

SEED = 90_000
SIDES = 1250
"""Of each bore. The part then has 18,000 triangles, as a CAD program's fine export would."""


def write_part(folder, times=1):
    """A pillow block, 44 mm long, in millimetres. `times` the triangles is a square number."""
    solid = manifold3d.Manifold
    foot = solid.cube((44, 14, 6)).translate((-18, -7, 0))
    boss, bore = (solid.cylinder(h, r, r, SIDES, True).rotate((90, 0, 0)) for h, r in ((14, 10), (16, 5)))
    block = foot + boss.translate((0, 0, 10)) - bore.translate((0, 0, 11))
    for x in (-14, 20):
        block -= solid.cylinder(8, 2.2, 2.2, SIDES).translate((x, 0, -1))
    mesh, path = block.refine(math.isqrt(times)).to_mesh(), folder / f"block_{times}.stl"
    trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(path)
    return path


def write_sharper_cell(folder, name, times=10):
    """The built-in cell, with that many times the pixels in each camera."""
    cell, scale = yaml.safe_load(built_in_or_file("cell", name).read_bytes()), times**0.5
    for lens in (camera["intrinsics"] for camera in cell["cameras"].values()):
        width, height = round(scale * lens["width"]), round(scale * lens["height"])
        lens.update(width=width, height=height, cx=width / 2 - 0.5, cy=height / 2 - 0.5)
        lens.update(fx=scale * lens["fx"], fy=scale * lens["fy"])
    path = folder / f"{name}_sharper.yaml"
    path.write_text(yaml.safe_dump(cell, sort_keys=False))
    return path
