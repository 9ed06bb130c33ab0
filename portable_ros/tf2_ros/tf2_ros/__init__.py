"""A minimal stand-in for tf2_ros, for machines without a full ROS 2."""

from tf2_ros.buffer import Buffer, ConnectivityException, ExtrapolationException, LookupException, TransformException
from tf2_ros.topics import StaticTransformBroadcaster, TransformBroadcaster, TransformListener

__all__ = [
    "Buffer",
    "ConnectivityException",
    "ExtrapolationException",
    "LookupException",
    "StaticTransformBroadcaster",
    "TransformBroadcaster",
    "TransformException",
    "TransformListener",
]
