"""Users' files in the forms they come in, past their limits, and damaged."""

import json
import struct

import cv2
import numpy as np
import pytest
from PIL import Image
from pose.scenes import STEP, save_mesh

from labhand.cell.file import read_cell
from labhand.errors import InputError
from labhand.formats.bop_results import HEADER, load_results
from labhand.formats.calibration_poses import read_poses
from labhand.formats.cameras import load_camera
from labhand.formats.documents import read_document
from labhand.formats.images import load_mask, load_raw_depth
from labhand.formats.meshes import load_mesh
from labhand.resources import built_in_or_file

K, D = np.array([[610.0, 0, 321], [0, 605, 238], [0, 0, 1]]), np.array([[0.1, -0.2, 1e-05, 0.002, 0.03]])
POSES = "x,y,z,qx,qy,qz,qw\n" + "0.1,0.2,0.3,0,0,0,1\n" * 3


def camera(path):
    return load_camera(path, path.with_name("depth.png"), (480, 640))


def saved(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def by_opencv(path):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", D)
    storage.release()
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: by_opencv(folder / "c.yml"),
        lambda folder: by_opencv(folder / "c.json"),
        lambda folder: saved(folder / "c.yml", "%YAML:1.0\n---\n" + json.dumps({"K": K.tolist(), "D": D.tolist()})),
        lambda folder: saved(folder / "c.json", {"mtx": K.tolist(), "dist": D.tolist()}),
        lambda folder: saved(folder / "c.json", {"intrinsic_matrix": K.T.ravel().tolist(), "d": D[0].tolist()}),
        lambda folder: saved(folder / "c.json", {"fx": 610, "fy": 605, "ppx": 321, "ppy": 238, "coeffs": list(D[0])}),
    ],
)
def test_cameras_as_other_programs_save_them(tmp_path, write):
    found = camera(write(tmp_path))
    assert found.intrinsics.lens == (610, 605, 321, 238)
    assert found.distortion.coefficients == pytest.approx(D[0])


LENS = {"fx": 610, "fy": 605, "ppx": 321, "ppy": 238}


def test_a_bare_matrix_and_realsense_viewers_table(tmp_path):
    np.savetxt(tmp_path / "cam_K.txt", K)
    lenses = [{**LENS, "fx": 1220, "width": 1280, "height": 720}, {**LENS, "width": 640, "height": 480}]
    table = {f"rectified.{i}.{key}": str(value) for i, lens in enumerate(lenses) for key, value in lens.items()}
    for path in (tmp_path / "cam_K.txt", saved(tmp_path / "K.json", K.tolist()), saved(tmp_path / "t.json", table)):
        assert camera(path).intrinsics.lens == (610, 605, 321, 238)


@pytest.mark.parametrize(
    ("keys", "model", "count"),
    [
        ({"model": "distortion.inverse_brown_conrady", "coeffs": [0.1, 0, 0, 0, 0]}, "plumb_bob", 5),
        ({"model": "distortion.kannala_brandt4", "coeffs": [0.1, 0, 0, 0, 0]}, "equidistant", 4),
        ({"fisheye_model": 1, "distortion_coefficients": [0.1, 0, 0, 0]}, "equidistant", 4),
        ({"model": "D435", "dist": [0.1] * 8}, "rational_polynomial", 8),
    ],
)
def test_each_programs_name_for_its_distortion(tmp_path, keys, model, count):
    found = camera(saved(tmp_path / "c.json", LENS | keys)).distortion
    assert (found.model, len(found.coefficients)) == (model, count)


@pytest.mark.parametrize("tenths_of_a_millimetre", [0.1, 0.0001, 10_000])
def test_each_programs_depth_scale(tmp_path, tenths_of_a_millimetre):
    path = saved(tmp_path / "c.json", LENS | {"depth_scale": tenths_of_a_millimetre})
    assert camera(path).depth_scale == pytest.approx(1e-4)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("SN1.conf", "[LEFT_CAM_2K]\nfx=1060\n", "depth is rectified"),
        ("c.json", '{"fx": 1, "fx": 2}', "'fx' appears twice"),
        ("c.json", '{"K": [610, 30, 321, 0, 605, 238, 0, 0, 1]}', "must read fx 0 cx"),
    ],
)
def test_a_camera_that_would_be_misread_is_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        camera(saved(tmp_path / name, text))


def test_depth_as_other_programs_save_it(tmp_path):
    depth = np.arange(400, 448, dtype="u2").reshape(6, 8)
    depth[0, 0] = 0
    (tmp_path / "d.pgm").write_bytes(b"P5 8 6 4095\n" + depth.astype(">u2").tobytes())
    np.save(tmp_path / "d.npy", np.where(depth, depth, 65535).astype("i4")[None])
    assert all(np.array_equal(load_raw_depth(tmp_path / name), depth) for name in ("d.pgm", "d.npy"))
    for name, message in (("d.exr", "save it as PNG"), ("d.eps", "cannot identify")):
        with pytest.raises(InputError, match=message):
            load_raw_depth(saved(tmp_path / name, "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 6\n"))


def test_a_mask_goes_by_its_looks(tmp_path):
    mask = np.zeros((48, 64), bool)
    mask[11:30, 13:35] = True
    Image.fromarray(mask).convert("L").save(tmp_path / "m.jpg")
    indexed = Image.fromarray((~mask).astype("u1"))
    indexed.putpalette([255, 255, 255, 0, 0, 0])
    indexed.save(tmp_path / "m.png")
    assert all(np.array_equal(load_mask(tmp_path / name, mask.shape), mask) for name in ("m.jpg", "m.png"))


def test_a_thousands_separator_is_not_taken_for_a_decimal_comma(tmp_path):
    with pytest.raises(InputError, match="line 2 has numbers with commas and with points"):
        read_poses(saved(tmp_path / "p.csv", 'x_mm,y_mm,z_mm,qx,qy,qz,qw\n"1,125",20,30,0,0.6,0,0.8\n'))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("distortion_coeficients: [0.1, 0, 0, 0]", "did you mean 'distortion_coefficients'"),
        ("depthScale: 0.1", "did you mean 'depth_scale'"),
        ("k1: 0.1", "give distortion_coefficients"),
        ("fx: 300", "line 5: 'fx' appears twice"),
    ],
)
def test_a_slip_in_a_camera_file_is_not_passed_over(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        camera(saved(tmp_path / "c.yaml", f"fx: 610\nfy: 605\ncx: 321\ncy: 238\n{line}\n"))


def test_documents_past_their_limits_are_refused(tmp_path):
    doubling = "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60))
    for name, text, message in (
        ("a.yaml", doubling, "1,000,000 values"),
        ("a.yaml", "[" * 10**5, "nest"),
        ("a.json", "[" * 10**5, "recursion"),
        ("a.yaml", "!!python/object/apply:os.getcwd []", "constructor"),
    ):
        with pytest.raises(InputError, match=message):
            read_document(saved(tmp_path / name, text), 10**6)


def test_a_huge_tiff_is_refused_by_its_header(tmp_path):
    tags = b"".join(struct.pack("<HHII", tag, 4, 1, 30_000) for tag in (256, 257))
    (tmp_path / "d.tif").write_bytes(b"II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4))
    with pytest.raises(InputError, match="30000×30000, over the limit"):
        load_raw_depth(tmp_path / "d.tif")


def test_an_open_quotation_in_poses_is_named(tmp_path):
    with pytest.raises(InputError, match="quotation"):
        read_poses(saved(tmp_path / "p.csv", POSES + '"' + "0.1,0.2,0.3,0,0,0,1\n" * 9000))


def depth_file(path):
    depth = np.arange(400, 448, dtype="u2").reshape(6, 8)
    np.save(path, depth) if path.suffix == ".npy" else cv2.imwrite(str(path), depth)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("c.yml", by_opencv, camera),
        ("c.json", by_opencv, camera),
        ("cell.yaml", lambda path: saved(path, built_in_or_file("cell", "fr3_bin").read_text()), read_cell),
        ("p.csv", lambda path: saved(path, POSES), read_poses),
        ("r.csv", lambda path: saved(path, f"{HEADER}\n1,2,3,0.5,1 0 0 0 1 0 0 0 1,1 2 3,0.1\n"), load_results),
        *((f"d.{suffix}", depth_file, load_raw_depth) for suffix in ("png", "tif", "npy")),
        *(
            (f"m.{suffix}", lambda path: save_mesh(STEP, path), load_mesh)
            for suffix in ("stl", "obj", "ply", "glb", "dae")
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_damage_gives_a_result_or_a_named_error(tmp_path, monkeypatch, name, write, read, rounds=30):
    monkeypatch.setenv("LABHAND_CACHE", str(tmp_path))
    path, rng, refused = tmp_path / name, np.random.default_rng(0), 0
    write(path)
    whole = np.fromfile(path, "u1")
    read(path)
    for trial in range(rounds):
        data = whole[: rng.integers(1, len(whole)) if trial % 5 == 0 else None].copy()
        data[rng.integers(0, len(data), 2)] = rng.integers(0, 256, 2) if trial % 2 else rng.choice(whole, 2)
        data.tofile(path)
        try:
            read(path)
        except InputError:
            refused += 1
    assert refused
