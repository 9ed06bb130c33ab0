"""What labhand asks of tf2_ros. The stand-in and the real one must both pass."""

import numpy as np
import pytest
import tf2_ros
from geometry_msgs.msg import TransformStamped
from rclpy.time import Time

from labhand.geometry.transforms import from_xyz_rpy
from labhand.nodes.wire import convert

HAND, CAMERA = from_xyz_rpy((0, 0.1, 0.2), (0.3, 0.2, 0.1)), from_xyz_rpy((1, 2, 3), (-1, 0.5, 2))


def stamped(parent, child, X, seconds=0):
    return TransformStamped(
        header=convert.to_header(seconds, parent), child_frame_id=child, transform=convert.to_transform(X)
    )


@pytest.fixture
def buffer():
    buffer = tf2_ros.Buffer()
    for parent, child, X in (("world", "camera", CAMERA), ("link", "hand", HAND), ("moon", "rover", HAND)):
        buffer.set_transform_static(stamped(parent, child, X), "test")
    for seconds in (1, 2):
        buffer.set_transform(stamped("world", "link", from_xyz_rpy((seconds, 0, 0), (0, 0, seconds)), seconds), "test")
    return buffer


@pytest.mark.parametrize(("asked", "meant"), [(1.25, 1.25), (1, 1), (0, 2)])
def test_lookups_cross_branches_and_interpolate(buffer, asked, meant):
    found = buffer.lookup_transform("camera", "hand", Time(seconds=asked))
    expected = np.linalg.inv(CAMERA) @ from_xyz_rpy((meant, 0, 0), (0, 0, meant)) @ HAND
    assert convert.from_transform(found.transform) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("frame", "seconds", "failure"),
    [("hand", 3, "ExtrapolationException"), ("foot", 1, "LookupException"), ("rover", 1, "ConnectivityException")],
)
def test_what_is_not_known_raises(buffer, frame, seconds, failure):
    with pytest.raises(getattr(tf2_ros, failure)):
        buffer.lookup_transform("world", frame, Time(seconds=seconds))
