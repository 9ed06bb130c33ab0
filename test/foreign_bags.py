"""Bags as other people's drivers and recorders leave them, written by libraries that labhand does not write with."""

import io
import struct

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from labhand.geometry.transforms import quaternion

START = 1_700_000_000.0
ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))


class Messages:
    def __init__(self, ros1=False):
        self.ros1, self.types = ros1, (ROS1 if ros1 else ROS2).types

    def make(self, kind, **fields):
        return self.types[kind.replace("/", "/msg/")](**fields)

    def header(self, seconds, frame):
        sec, nanosec = divmod(round(START * 1e9) + round(seconds * 1e9), 10**9)
        stamp = self.make("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
        return self.make("std_msgs/Header", stamp=stamp, frame_id=frame, **({"seq": 0} if self.ros1 else {}))

    def image(self, seconds, frame, pixels, encoding, padding=0):
        rows = np.pad(np.ascontiguousarray(pixels).view("u1").reshape(len(pixels), -1), ((0, 0), (0, padding)), "edge")
        return self.make(
            "sensor_msgs/Image",
            header=self.header(seconds, frame),
            height=len(pixels),
            width=pixels.shape[1],
            encoding=encoding,
            is_bigendian=int(pixels.dtype.byteorder == ">"),
            step=rows.shape[1],
            data=rows.ravel(),
        )

    def compressed(self, seconds, frame, text, data):
        header, data = self.header(seconds, frame), np.frombuffer(data, "u1")
        return self.make("sensor_msgs/CompressedImage", header=header, format=text, data=data)

    def compressed_depth(self, seconds, frame, depth, encoding, codec):
        """As compressed_depth_image_transport does it, with its default range of 10 m and quantisation of 100."""
        a = 100 * 101
        b = 1 - a / 10
        inverse = np.where(depth > 0, a / np.maximum(depth, 1e-3) + b, 0)
        counts = (inverse if encoding == "32FC1" else millimetres(depth)).astype("u2")
        body = struct.pack("<II", *depth.shape[::-1]) + rvl(counts) if codec == "rvl" else png(counts)
        text = f"{encoding}; compressedDepth {codec}".strip()
        return self.compressed(seconds, frame, text, struct.pack("<iff", 0, a, b) + body)

    def info(self, seconds, frame, lens, distortion=(0, 0, 0, 0, 0), raw_lens=None):
        def matrix(c):
            return np.array([[c.fx, 0, c.cx, 0], [0, c.fy, c.cy, 0], [0, 0, 1, 0]], float)

        arrays = {
            "d": np.array(distortion, float),
            "k": matrix(raw_lens or lens)[:, :3],
            "r": np.eye(3),
            "p": matrix(lens),
        }
        return self.make(
            "sensor_msgs/CameraInfo",
            header=self.header(seconds, frame),
            height=lens.height,
            width=lens.width,
            distortion_model="plumb_bob",
            binning_x=0,
            binning_y=0,
            roi=self.make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
            **{name.upper() if self.ros1 else name: value.ravel() for name, value in arrays.items()},
        )

    def cloud(self, seconds, frame, points, rgb=None, padding=0):
        records = np.zeros(
            points.shape[:2], {"names": ["xyz", "bgr"], "formats": ["3f4", "3u1"], "offsets": [0, 16], "itemsize": 20}
        )
        records["xyz"], records["bgr"] = points, 0 if rgb is None else rgb[..., ::-1]
        rows = np.pad(records.view("u1").reshape(len(points), -1), ((0, 0), (0, padding)))
        offsets = {"x": 0, "y": 4, "z": 8} | ({} if rgb is None else {"rgb": 16})
        return self.make(
            "sensor_msgs/PointCloud2",
            header=self.header(seconds, frame),
            height=len(points),
            width=points.shape[1],
            fields=[
                self.make("sensor_msgs/PointField", name=n, offset=o, datatype=7, count=1) for n, o in offsets.items()
            ],
            is_bigendian=False,
            point_step=20,
            row_step=rows.shape[1],
            data=rows.ravel(),
            is_dense=False,
        )

    def tf(self, seconds, parent, child, X):
        transform = self.make(
            "geometry_msgs/Transform",
            translation=self.make("geometry_msgs/Vector3", **dict(zip("xyz", X[:3, 3], strict=True))),
            rotation=self.make("geometry_msgs/Quaternion", **dict(zip("xyzw", quaternion(X), strict=True))),
        )
        header = self.header(seconds, parent)
        link = self.make("geometry_msgs/TransformStamped", header=header, child_frame_id=child, transform=transform)
        return self.make("tf2_msgs/TFMessage", transforms=[link])

    def joints(self, seconds, positions):
        values = {"position": np.array(list(positions.values())), "velocity": np.zeros(0), "effort": np.zeros(0)}
        return self.make("sensor_msgs/JointState", header=self.header(seconds, ""), name=list(positions), **values)


def write_bag(path, entries, storage="mcap", compression=None):
    """Entries are (seconds, topic, message). Returns what a user would name."""
    if storage == "ros1":
        path = path.with_suffix(".bag")
        writer, types, serialize = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        types, serialize = ROS2, ROS2.serialize_cdr
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for seconds, topic, message in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=types)
            writer.write(connections[topic], round((START + seconds) * 1e9), serialize(message, message.__msgtype__))
    return path


def millimetres(depth):
    return np.rint(depth * 1000).astype("u2")


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return file.getvalue()


def rvl(counts):
    """Pixel by pixel, as in Wilson's paper."""
    nibbles, pixels, at, previous = [], counts.ravel().tolist(), 0, 0

    def put(value):
        while value > 7:
            nibbles.append(value & 7 | 8)
            value >>= 3
        nibbles.append(value)

    while at < len(pixels):
        for holes in (True, False):
            start = at
            while at < len(pixels) and (pixels[at] == 0) == holes:
                at += 1
            put(at - start)
        for pixel in pixels[start:at]:
            put(2 * (pixel - previous) if pixel >= previous else 2 * (previous - pixel) - 1)
            previous = pixel
    text = "".join(f"{nibble:x}" for nibble in nibbles) + "0" * (-len(nibbles) % 8)
    return b"".join(int(text[i : i + 8], 16).to_bytes(4, "little") for i in range(0, len(text), 8))
