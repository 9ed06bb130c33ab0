"""The generated parts against FMB's published CAD, and assemblies from geometry."""

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection
from support import labhand

from labhand.errors import InputError
from labhand.formats.meshes import load_mesh
from labhand.geometry.mesh import Mesh
from labhand.geometry.prisms import Layer, Solid, are_alike, convex_partition
from labhand.geometry.resting import resting_poses
from labhand.tasks.insertion import fmb
from labhand.tasks.insertion.fitting import assemble
from labhand.tasks.insertion.lattice import lattice


def published(data, name, flipped=False):
    mesh = load_mesh(data / "fmb" / "meshes" / f"{name}.obj").mesh
    return Solid.from_mesh(Mesh(mesh.vertices * (1, -1, -1), mesh.faces) if flipped else mesh, name)


@pytest.mark.parametrize("shape", fmb.SHAPES)
def test_pegs_match_the_published_cad(data, shape):
    for name in (name for name in fmb.PEGS if name.startswith(shape)):
        # The CAD has the forked pegs standing on their heads.
        ours, theirs = fmb.peg(name), published(data, f"peg_{name}", flipped=len(fmb.peg(name).layers) > 1)
        for own, other in zip(ours.layers, theirs.layers, strict=True):
            assert own.top == pytest.approx(other.top, abs=1e-5)
            assert are_alike(own.section, other.section, 1e-4 if own.bottom == 0 else 3e-4), name


@pytest.mark.parametrize(("size", "number"), [("L", 1), ("M", 2), ("S", 3)])
def test_boards_match_the_published_cad(data, size, number):
    theirs = published(data, f"hole_board_{number}")
    assert theirs.height == pytest.approx(fmb.board(size).height)
    assert are_alike(theirs.layers[0].section, fmb.board(size).layers[0].section, 1e-4)


def test_every_seat_of_every_peg_has_its_clearance_and_no_more():
    assert sorted(map(fmb.peg_for_seed, range(54))) == sorted(fmb.PEGS)
    for name in fmb.PEGS:
        kit = fmb.kit(name, 0.00025)
        (piece,), board = kit.pieces, kit.base.layers[0].section
        for seat in piece.seats:
            tip = piece.solid.moved(seat).layers[0].section
            assert (tip.offset(0.00019, circular_segments=32) ^ board).is_empty(), name
            assert not (tip.offset(0.0003, circular_segments=32) ^ board).is_empty(), name
    assert [len(fmb.kit(f"{shape}_M_long").pieces[0].seats) for shape in fmb.SHAPES] == [2, 24, 2, 6, 1, 1, 2, 3, 5]


def test_convex_pieces_tile_a_section_with_holes():
    rng = np.random.default_rng(0)
    for _ in range(20):
        section = CrossSection.square((0.2, 0.2), center=True)
        for _ in range(5):
            section -= CrossSection.circle(rng.uniform(0.01, 0.04), int(rng.integers(3, 30))).translate(
                rng.uniform(-0.1, 0.1, 2)
            )
        hulls = [CrossSection.hull_points(piece) for piece in convex_partition(section)]
        assert sum(hull.area() for hull in hulls) == pytest.approx(section.area(), rel=1e-4)
        assert sum((hull - section).area() for hull in hulls) < 1e-8


def test_a_hexagonal_peg_rests_on_its_six_sides_and_two_ends():
    peg = fmb.peg("hexagon_M_short")
    heights = [(X @ (*peg.centre, 1))[2] for X in resting_poses(peg.mesh.vertices, peg.centre)]
    assert heights[:6] == pytest.approx([0.01829] * 6, abs=1e-4)
    assert heights[-2:] == pytest.approx([0.05] * 2)


def plan(kit):
    return [(piece.name, *np.abs(np.round(1000 * piece.X_base_seat[:3, 3], 1))) for piece in kit.pieces]


def test_the_order_of_the_lattice_is_found():
    expected = [("rail", 50, 0, 20), ("rail", 50, 0, 20), ("bar", 0, 0, 42), ("pin", 0, 0, 8)]
    assert plan(assemble("base", *lattice())) == expected


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (1, [(1, 68, 0, 5), (1, 68, 0, 5), (2, 0, 0, 40), (3, 0, 0, 5)]),
        (2, [(2, 0, 0, 5), (1, 0, 0, 30), (3, 75, 0, 15), (3, 75, 0, 15)]),
        (3, [(1, 36.5, 0, 40), (1, 36.5, 0, 40), (3, 0, 51.5, 25), (3, 0, 51.5, 25)]),
    ],
)
def test_the_order_of_fmbs_assemblies_is_found(data, number, expected):
    parts = {i: published(data, f"board_{number}_part{i}") for i in range(1, 5)}
    assert plan(assemble("base", published(data, f"board_{number}_base"), parts)) == expected


def test_a_peg_that_fits_nowhere_is_refused():
    socket = Solid((Layer(0, 0.03, CrossSection.square((0.08, 0.08), center=True) - CrossSection.circle(0.01, 12)),))
    with pytest.raises(InputError, match="no order"):
        assemble("socket", socket, {"peg": fmb.peg("rectangle_S_short")})


def test_an_open_mesh_is_refused():
    mesh = fmb.peg("rectangle_S_short").mesh
    with pytest.raises(InputError, match="not a closed surface"):
        Solid.from_mesh(Mesh(mesh.vertices, mesh.faces[1:]), "peg")


def test_exported_parts_are_printable_and_replace_nothing(tmp_path):
    assert labhand("fmb", "export", tmp_path).returncode == 0
    meshes = {path.stem: trimesh.load(path) for path in tmp_path.iterdir()}
    assert len(meshes) == 54 + 3 + 5 + 1
    assert [name for name, mesh in meshes.items() if not (mesh.is_volume and mesh.body_count == 1)] == []
    assert meshes["board_M"].extents == pytest.approx([230, 230, 50], abs=0.01)
    again = labhand("fmb", "export", tmp_path)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)
