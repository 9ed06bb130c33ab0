import numpy as np
import pytest
import trimesh
from pose.scenes import BIN, BLOCK, BRACKET, CAMERA, CAN, IDENTITY, PLATE, STEP, heap, on_table, photograph, turns_about

from labhand.errors import InputError
from labhand.evaluation.pose_errors import mssd
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import transform
from labhand.perception.pose import PoseEstimator


@pytest.fixture(scope="module")
def steps():
    return PoseEstimator({"step": STEP})


def errors(poses, truths, mesh, symmetries=IDENTITY):
    """Millimetres from each pose (rows) to each truth."""
    table = [mssd(pose.X_camera_part, X, mesh.vertices, symmetries) for pose in poses for X in truths]
    return 1000 * np.reshape(table, (len(poses), len(truths)))


@pytest.mark.parametrize("seed", range(4))
def test_a_heap_is_found_best_first(steps, seed):
    truths = heap(seed, 8)
    poses = steps.estimate(photograph([(STEP, X) for X in truths], scenery=BIN, seed=seed)[0], CAMERA)
    table = errors(poses, truths, STEP)
    assert (table.min(axis=0) < 2).sum() >= 7
    assert table[0].min() < 1
    assert len(poses) <= 8
    scores = [pose.score for pose in poses]
    assert scores == sorted(scores, reverse=True) and 0.5 <= scores[-1] <= scores[0] <= 1


@pytest.mark.parametrize(("x", "y"), [(0.1195, 0.0935), (-0.1195, 0.0), (0.0, -0.07)])
def test_a_lone_part_against_a_wall_or_in_a_corner(steps, x, y):
    truth = on_table(x, y, 0.008)
    poses = steps.estimate(photograph([(STEP, truth)], scenery=BIN)[0], CAMERA)
    assert errors(poses, [truth], STEP).ravel() == pytest.approx([0], abs=1.5)


def test_a_thin_plate_lying_flat():
    truth = on_table(0.03, -0.02, rpy=(0, 0, 0.7))
    poses = PoseEstimator({"plate": PLATE}).estimate(photograph([(PLATE, truth)], scenery=BIN)[0], CAMERA)
    assert errors(poses, [truth], PLATE).ravel() == pytest.approx([0], abs=2)


@pytest.mark.parametrize("mesh", [STEP, PLATE, BLOCK, BRACKET])
def test_an_empty_bin_gives_nothing(mesh):
    assert PoseEstimator({"part": mesh}).estimate(photograph([], scenery=BIN)[0], CAMERA) == []


def test_bins_of_other_parts_seldom_give_a_pose(steps):
    """The bracket shares faces with the step, and can pass for one that is partly hidden."""
    piles = [[(other, X) for X in heap(seed, 8)] for seed, other in enumerate((PLATE, BLOCK, BRACKET) * 4)]
    scores = [pose.score for pile in piles for pose in steps.estimate(photograph(pile, scenery=BIN)[0], CAMERA)]
    assert len(scores) <= 1 and max(scores, default=0) < 0.6


def test_several_kinds_of_part_at_once():
    parts = {"step": STEP, "plate": PLATE, "bracket": BRACKET}
    truths = {
        "step": on_table(-0.1, 0, 0.008),
        "plate": on_table(0, 0.05, 0.03, (0.5, 0.3, 0)),
        "bracket": on_table(0.1, -0.04),
    }
    depth = photograph([(parts[name], X) for name, X in truths.items()])[0]
    estimator = PoseEstimator({**parts, "absent": CAN})
    poses = estimator.estimate(depth, CAMERA)
    assert sorted(pose.part for pose in poses) == sorted(parts)
    for pose in poses:
        assert errors([pose], [truths[pose.part]], parts[pose.part]) < 1.5
    assert [pose.part for pose in estimator.estimate(depth, CAMERA, counts={"step": 1}, min_score=0)] == ["step"]


def test_masks_and_boxes_limit_the_search(steps):
    left, right = on_table(-0.08, 0, 0.008), on_table(0.08, 0, 0.008)
    depth = photograph([(STEP, left), (STEP, right)])[0]
    mask = np.indices(depth.shape)[1] > 320
    assert errors(steps.estimate(depth, CAMERA, mask=mask), [right], STEP).ravel() == pytest.approx([0], abs=1)
    boxed = steps.estimate(depth, CAMERA, boxes=[(190, 190, 290, 290)])
    assert errors(boxed, [left], STEP).ravel() == pytest.approx([0], abs=1)
    assert steps.estimate(depth, CAMERA, boxes=[]) == []


def test_the_same_input_gives_the_same_poses_on_any_number_of_threads():
    depth = photograph([(STEP, X) for X in heap(9, 6)])[0]
    one, three = (PoseEstimator({"step": STEP}, threads=count).estimate(depth, CAMERA) for count in (1, 3))
    assert len(one) >= 5
    assert np.array_equal([pose.X_camera_part for pose in one], [pose.X_camera_part for pose in three])


def test_a_mesh_far_from_its_origin_open_and_with_flipped_faces():
    faces = np.where(np.random.default_rng(0).random((len(STEP.faces), 1)) < 0.5, STEP.faces, STEP.faces[:, ::-1])
    underside = (STEP.vertices[faces, 2] < 0).all(axis=1)
    awkward = Mesh(STEP.vertices + np.array([12.0, -7.0, 3.0]), faces[~underside])
    truth = on_table(0.02, 0.01, 0.008, (0, 0, 1))
    poses = PoseEstimator({"step": awkward}).estimate(photograph([(STEP, truth)])[0], CAMERA)
    assert errors(poses, [truth @ transform(translation=(-12, 7, -3))], awkward).ravel() == pytest.approx([0], abs=1)


def test_a_large_image_with_holes_of_every_kind(steps):
    camera = Intrinsics(2208, 1242, 1500.0, 1500.0, 1104.0, 621.0)
    truth = on_table(0.15, 0.05, 0.008, (0, 0, 2))
    depth = photograph([(STEP, truth)], camera)[0]
    random = np.random.default_rng(0)
    holes = random.random(depth.shape) < 0.1
    depth[holes] = random.choice([0, np.nan, np.inf, -np.inf], holes.sum())
    assert errors(steps.estimate(depth, camera), [truth], STEP).ravel() == pytest.approx([0], abs=1)


@pytest.mark.parametrize("twin", range(4))
def test_colour_tells_which_way_round_a_symmetric_part_lies(twin):
    fine = trimesh.Trimesh(BLOCK.vertices, BLOCK.faces).subdivide_to_size(0.005)
    colours = np.where(fine.vertices[:, :1] > 0, (220, 40, 30), (40, 70, 220)) // np.where(
        fine.vertices[:, 1:2] > 0, 1, 3
    )
    painted = Mesh(fine.vertices, fine.faces, colours.astype(np.uint8))
    flips = (turns_about((0, 0, 1), 2)[:, None] @ turns_about((1, 0, 0), 2)).reshape(-1, 4, 4)
    truth = on_table(0, 0, 0.012, (0, 0, 0.5)) @ flips[twin]
    depth, rgb = photograph([(painted, truth)])
    poses = PoseEstimator({"block": painted}).estimate(depth, CAMERA, rgb=rgb)
    assert errors(poses, [truth], BLOCK).ravel() == pytest.approx([0], abs=1.5)


def test_a_mesh_coloured_only_for_display_is_still_found():
    truth = on_table(0, 0, 0.008, (0, 0, 0.5))
    depth, grey = photograph([(STEP, truth)])
    green = Mesh(STEP.vertices, STEP.faces, np.tile(np.array([0, 255, 0], np.uint8), (len(STEP.vertices), 1)))
    poses = PoseEstimator({"step": green}).estimate(depth, CAMERA, rgb=grey)
    assert errors(poses, [truth], STEP).ravel() == pytest.approx([0], abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (5, 9), (40, 3), (64, 64)])
@pytest.mark.parametrize("spread", [0, 0.5])
def test_tiny_flat_and_senseless_images_give_nothing(steps, shape, spread):
    depth = 0.6 + np.random.default_rng(0).uniform(-spread, spread, shape)
    assert steps.estimate(depth, Intrinsics(shape[1], shape[0], 600, 600, shape[1] / 2, shape[0] / 2)) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"depth": np.ones((240, 320), np.float32)}, "depth image has shape"),
        ({"depth": np.ones((480, 640), np.uint16)}, "depth scale"),
        ({"mask": np.ones((2, 2), bool)}, "mask has shape"),
        ({"rgb": np.ones((480, 640), np.uint8)}, "colour image has shape"),
        ({"boxes": [(0.1, 0.1, 0.5, 0.5)]}, "in pixels"),
        ({"counts": {"cog": 1}}, "no part is named cog"),
    ],
)
def test_wrong_arguments_are_named(steps, arguments, message):
    with pytest.raises(InputError, match=message):
        steps.estimate(**{"depth": np.ones((480, 640), np.float32), "intrinsics": CAMERA, **arguments})
