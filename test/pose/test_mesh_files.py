import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from pose.scenes import BLOCK, CAN, save_mesh

from labhand.errors import InputError
from labhand.formats.meshes import load_mesh
from labhand.geometry.mesh import Mesh

BLOCK_VOLUME = 0.07 * 0.044 * 0.024


def volume(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).volume


@pytest.mark.parametrize("name", ["a.stl", "a.obj", "a.ply", "a.glb", "a.dae", "A.STL"])
@pytest.mark.parametrize(("scale", "unit"), [(1, "m"), (1000, "mm")])
def test_formats_and_units(tmp_path, name, scale, unit):
    shifted = Mesh(BLOCK.vertices + np.array([2.0, 0, 0]), BLOCK.faces)
    loaded = load_mesh(save_mesh(shifted, tmp_path / name, scale))
    assert loaded.unit == unit
    assert loaded.mesh.vertices.max(axis=0) == pytest.approx([2.035, 0.022, 0.012], abs=1e-6)
    assert volume(loaded.mesh) == pytest.approx(BLOCK_VOLUME, rel=1e-4)
    assert loaded.mesh.colours is None


def test_an_unlikely_size_asks_for_the_unit(tmp_path):
    path = save_mesh(BLOCK, tmp_path / "inches.stl", 1 / 0.0254)
    with pytest.raises(InputError, match="--mesh-unit"):
        load_mesh(path)
    assert volume(load_mesh(path, "in").mesh) == pytest.approx(BLOCK_VOLUME, rel=1e-4)
    with pytest.raises(InputError, match="unknown mesh unit"):
        load_mesh(path, "furlong")


@pytest.mark.parametrize("flipped", [0.3, 1.0])
def test_flipped_faces_are_wound_outward(tmp_path, flipped):
    flip = np.random.default_rng(0).random((len(CAN.faces), 1)) < flipped
    mesh = load_mesh(
        save_mesh(Mesh(CAN.vertices, np.where(flip, CAN.faces[:, ::-1], CAN.faces)), tmp_path / "a.stl")
    ).mesh
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert ((solid.face_normals * solid.triangles_center).sum(axis=1) > 0).all()


def test_a_scene_keeps_its_transforms(tmp_path):
    scene = trimesh.Scene()
    for x in (0, 0.2):
        scene.add_geometry(
            trimesh.Trimesh(BLOCK.vertices, BLOCK.faces),
            transform=trimesh.transformations.translation_matrix((x, 0, 0)),
        )
    scene.export(tmp_path / "two.glb")
    assert np.ptp(load_mesh(tmp_path / "two.glb").mesh.vertices[:, 0]) == pytest.approx(0.27)


@pytest.mark.parametrize("name", ["a.glb", "a.obj"])
def test_a_texture_becomes_vertex_colours(tmp_path, name):
    image = Image.fromarray(np.repeat(np.array([[[255, 0, 0], [0, 0, 255]]] * 64, np.uint8), 32, axis=1))
    visual = trimesh.visual.TextureVisuals(uv=BLOCK.vertices[:, :2] * 10 + 0.5, image=image)
    trimesh.Trimesh(BLOCK.vertices, BLOCK.faces, visual=visual).export(tmp_path / name)
    mesh = load_mesh(tmp_path / name).mesh
    assert (mesh.colours[mesh.vertices[:, 0] < -0.003] == (255, 0, 0)).all()
    assert (mesh.colours[mesh.vertices[:, 0] > 0.003] == (0, 0, 255)).all()
    assert len(mesh.vertices) > 1000


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.stl", {}),
        ("a.stl", {"file_type": "stl_ascii"}),
        ("a.ply", {}),
        ("a.ply", {"encoding": "ascii"}),
        ("a.glb", {}),
        ("a.obj", {}),
    ],
)
@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
def test_a_truncated_file_is_refused(tmp_path, name, options, kept):
    whole = trimesh.creation.torus(0.03, 0.01).export(**{"file_type": name[2:], **options})
    whole = whole.encode() if isinstance(whole, str) else whole
    (tmp_path / name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match="truncated"):
        load_mesh(tmp_path / name)


L_SHAPE = [(0.06, 0), (0.06, 0.01), (0.01, 0.01), (0.01, 0.04), (0, 0.04), (0, 0)]
L_POINTS = [f"{x} {y} {z}" for z in (0, 0.02) for x, y in L_SHAPE]
L_FACES = [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *([i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6] for i in range(6))]


def l_as_obj(first=1, shift=0):
    points = [f"v {x + shift} {y} {z}" for z in (0, 0.02) for x, y in L_SHAPE]
    return "\n".join([*points, *("f " + " ".join(str(i + first) for i in face) for face in L_FACES), ""])


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (l_as_obj(), 1),
        ("\ufeff" + l_as_obj().replace(" ", "\t").replace("\n", " # note\r\n  "), 1),
        (l_as_obj(first=-12) + "o second\n" + l_as_obj(first=-12, shift=0.1), 2),
    ],
    ids=["concave faces", "as typed", "relative indices"],
)
def test_obj_as_modellers_write_it(tmp_path, text, count):
    (tmp_path / "a.obj").write_bytes(text.encode())
    mesh = load_mesh(tmp_path / "a.obj").mesh
    assert len(mesh.vertices) == 12 * count and volume(mesh) == pytest.approx(count * 0.0009 * 0.02)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).area == pytest.approx(count * (2 * 0.0009 + 0.2 * 0.02))


def test_concave_faces_in_a_ply_are_refused(tmp_path):
    header = ["ply", "format ascii 1.0", "element vertex 12", *(f"property float {axis}" for axis in "xyz")]
    header += ["element face 8", "property list uchar int vertex_indices", "end_header"]
    faces = [" ".join(map(str, [len(face), *face])) for face in L_FACES]
    (tmp_path / "a.ply").write_text("\n".join([*header, *L_POINTS, *faces, ""]))
    with pytest.raises(InputError, match="export it triangulated"):
        load_mesh(tmp_path / "a.ply")


def exported(kind, faces=BLOCK.faces, scale=1):
    data = trimesh.Trimesh(scale * BLOCK.vertices, faces, process=False).export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("padded.stl", lambda: b"solid block".ljust(80) + exported("stl")[80:] + b"\r\n"),
        ("latin.stl", lambda: exported("stl_ascii").replace(b"solid", b"solid W\xfcrfel vertex")),
        ("latin.ply", lambda: exported("ply").replace(b"comment", b"comment W\xfcrfel")),
        ("two-sided.stl", lambda: exported("stl", np.vstack([BLOCK.faces, BLOCK.faces[:, ::-1]]))),
        (
            "inches.dae",
            lambda: exported("dae", scale=1 / 0.0254).replace(
                b"</asset>", b'<unit name="inch" meter="0.0254"/></asset>'
            ),
        ),
    ],
)
def test_exporters_habits(tmp_path, name, data):
    (tmp_path / name).write_bytes(data())
    assert volume(load_mesh(tmp_path / name).mesh) == pytest.approx(BLOCK_VOLUME, rel=1e-4)


def test_a_mesh_that_is_not_all_there_is_refused(tmp_path):
    draco = {"asset": {"version": "2.0"}, "accessors": [{"count": 10**9, "type": "VEC3", "componentType": 5126}]}
    for name, data, message in (
        ("a.gltf", json.dumps(draco).encode(), "without Draco"),
        ("a.stl", exported("stl_ascii") + exported("stl_ascii")[:900], "truncated"),
        ("a.obj", b"v 0 0 0\nv 0.1 0 0\nv 0.2 0 0\nf 1 2 3\n", "no surface"),
    ):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(InputError, match=message):
            load_mesh(tmp_path / name)


def test_a_missing_file_and_a_cad_file_are_named(tmp_path):
    with pytest.raises(InputError, match="no mesh file"):
        load_mesh(tmp_path / "a.stl")
    (tmp_path / "a.step").write_text("ISO-10303-21;")
    with pytest.raises(InputError, match="export it as STL"):
        load_mesh(tmp_path / "a.step")
