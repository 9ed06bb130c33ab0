import numpy as np
import pytest
from pose.scenes import BIN, BLOCK, CAMERA, IDENTITY, STEP, box, on_table, photograph, union

from labhand.evaluation.pose_errors import mssd
from labhand.perception.pose import PoseEstimate, PoseTracker

START = on_table(0, 0, 0.008, (0, 0, 0.4))


def test_it_follows_a_tumbling_part_behind_a_bar():
    def pose(frame):
        return on_table(0.11 * np.sin(frame / 12), 0.04 * np.sin(frame / 7), 0.06, np.array([0.05, 0.03, 0.08]) * frame)

    bar = union(box((50, -200, 150), (60, 200, 160)))
    tracker = PoseTracker(STEP, PoseEstimate(pose(0), 1.0, "step"))
    for frame in range(1, 50):
        found = tracker.track(photograph([(STEP, pose(frame)), (bar, on_table(0, 0))], seed=frame)[0], CAMERA)
        assert found and found.part == "step" and not tracker.lost
        assert mssd(found.X_camera_part, pose(frame), STEP.vertices, IDENTITY) < 0.002


@pytest.mark.parametrize(
    "placed",
    [
        pytest.param([], id="taken away"),
        pytest.param([(STEP, on_table(0.1, 0.06, 0.008))], id="jumped"),
        pytest.param([(BLOCK, on_table(0, 0, 0.012, (0, 0, 0.4)))], id="swapped for another"),
        pytest.param([(STEP, START), (union(box((-80, -80, 0), (80, 80, 5))), on_table(0, 0, 0.07))], id="covered"),
    ],
)
def test_it_reports_a_loss_and_stays_lost_until_restarted(placed):
    start = PoseEstimate(START, 1.0, "step")
    present = photograph([(STEP, START)], scenery=BIN)[0]
    tracker = PoseTracker(STEP, start)
    assert tracker.track(present, CAMERA)
    assert tracker.track(photograph(placed, scenery=BIN)[0], CAMERA) is None
    assert tracker.lost and tracker.track(present, CAMERA) is None
    tracker.restart(start)
    assert tracker.track(present, CAMERA)


@pytest.mark.parametrize("X", [START, on_table(3, 0), on_table(0, 0, 2)])
def test_a_blank_frame_or_a_part_out_of_view_is_a_loss(X):
    assert PoseTracker(STEP, PoseEstimate(X, 1.0, "step")).track(np.zeros((480, 640), np.float32), CAMERA) is None
