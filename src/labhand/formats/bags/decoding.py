"""A serialised message as an object with its fields."""

from contextlib import suppress
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from labhand.formats.bags.compression import unpacked_message
from labhand.formats.bags.storage import Entry, Topic

_BIG_ENDIAN, _LITTLE_ENDIAN, _PREAMBLE = b"\0\0", b"\0\1", 4


def decode(entry: Entry, topic: Topic) -> Any:
    types = _typestore(topic)
    if not topic.ros1:
        return _decode_cdr(unpacked_message(entry.data), topic.type, types)[0]
    if topic.type == "sensor_msgs/msg/Image" and entry.topic.startswith("/device_"):
        # librealsense appends a float that its definition does not mention.
        with suppress(SerdeError):
            return types.deserialize_ros1(entry.data[:-4], topic.type)
    return types.deserialize_ros1(entry.data, topic.type)


def without_slack(data: bytes, standard_type: str) -> bytes:
    """rclpy's `serialize_message` can leave spare bytes at the end, for which some readers refuse a message."""
    return data[: _PREAMBLE + _decode_cdr(data, standard_type, _standard_types())[1]]


def _decode_cdr(data: bytes, kind: str, types: Typestore) -> tuple[Any, int]:
    """Also how many bytes it took."""
    codec = types.get_msgdef(kind)
    readers = {_BIG_ENDIAN: codec.deserialize_cdr_be, _LITTLE_ENDIAN: codec.deserialize_cdr_le}
    if bytes(data[:2]) not in readers:
        raise SerdeError("it is not in CDR")
    return readers[bytes(data[:2])](memoryview(data)[_PREAMBLE:], 0, codec.cls, types)


@cache
def _standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@cache
def _typestore(topic: Topic) -> Typestore:
    """Bags from before Iron carry no definitions, and those of ROS 1 always do."""
    if not topic.ros1 and topic.type in _standard_types().types:
        return _standard_types()
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(topic.definition, topic.type))
    return types
