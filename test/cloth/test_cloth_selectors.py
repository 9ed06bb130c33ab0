"""Selectors and the coverage measure, on cloth whose shape is known."""

import numpy as np
import pytest

from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import invert
from labhand.grasping.cloth.selector import HangingCloth, make_cloth_selector
from labhand.perception.cloth import covered_area

HELD, LEFT, BOTTOM, RIGHT = KITE = np.array([(0, 0, 0.9), (0, 0.08, 0.55), (0, 0, 0.25), (-0.06, -0.09, 0.42)])


def kite(stage, arm="right", mirror=1, lens=None):
    X_world_camera, lens = stage.X_world_camera.copy(), lens or stage.lens
    X_world_camera[1, 3] = 0
    depth = render_depth(Mesh(KITE * (1, mirror, 1), np.array([(0, 1, 2), (0, 2, 3)])), invert(X_world_camera), lens)
    return HangingCloth(Frame("camera", 0.0, depth, lens, X_world_camera, {}), depth > 0, HELD, arm)


def best(name, model, cloth):
    return make_cloth_selector(name, model).select(cloth)[0].X_world_tcp


@pytest.mark.parametrize(("name", "corner"), [("polygon", RIGHT), ("sharp_edge", RIGHT), ("lowest", BOTTOM)])
def test_a_baseline_takes_the_corner_that_its_rule_names(cloth_cell, stage, name, corner):
    X_world_tcp = best(name, cloth_cell, kite(stage))
    assert np.linalg.norm(X_world_tcp[:3, 3] - 0.03 * X_world_tcp[:3, 2] - corner) < 0.03


def test_the_random_floor_is_repeatable_and_on_the_cloth(cloth_cell, stage):
    first, second = (make_cloth_selector("random", cloth_cell).select(kite(stage)) for _ in range(2))
    heights = [grasp.X_world_tcp[2, 3] for grasp in first]
    assert heights == [grasp.X_world_tcp[2, 3] for grasp in second]
    assert 0.25 < min(heights) < max(heights) - 0.2 < 0.7


def test_the_learned_selector_takes_a_side_corner_for_either_arm_at_any_resolution(cloth_cell, stage):
    fine = Intrinsics(2208, 1242, 1048.8, 1048.8, 1104.6, 621.7)
    for arm, mirror, lens in (("right", 1, None), ("left", -1, None), ("right", 1, fine)):
        X_world_tcp = best("learned", cloth_cell, kite(stage, arm, mirror, lens))
        assert np.linalg.norm(X_world_tcp[:3, 3] - RIGHT * (1, mirror, 1)) < 0.07


def test_a_package_adds_a_selector_by_entry_point(cloth_cell, tmp_path, monkeypatch):
    (tmp_path / "my_selector.py").write_text("def make(model):\n    return sorted(model.arms)\n")
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[labhand.cloth_selectors]\nmine = my_selector:make\nlost = gone:make\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert make_cloth_selector("mine", cloth_cell) == ["left", "right"]
    with pytest.raises(InputError, match="cannot be loaded from gone:make"):
        make_cloth_selector("lost", cloth_cell)


def test_the_area_is_that_of_a_sheet_facing_the_camera_less_holes_and_background():
    lens, depth = Intrinsics(640, 480, 500, 500, 320, 240), np.full((480, 640), 3.0, np.float32)
    depth[100:300, 200:450] = 1.0
    mask = depth == 1
    assert covered_area(depth, mask, lens) == pytest.approx(0.4 * 0.5)
    mask[300:305, 200:450], depth[100:110, 200:450] = True, np.nan
    assert covered_area(depth, mask, lens) == pytest.approx(0.38 * 0.5)
    assert covered_area(depth, mask & False, lens) == 0
