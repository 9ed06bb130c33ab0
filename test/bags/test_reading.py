import dataclasses
import sqlite3
import tracemalloc
from contextlib import closing

import cv2
import numpy as np
import pytest
import zstandard
from foreign_bags import ROS1, ROS2, START, Messages, millimetres, png, write_bag
from hardware_stand_ins.cameras import realsense_lens, record_realsense
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from support import random_pose

from labhand.errors import InputError
from labhand.formats.bags import compression
from labhand.formats.bags.decoding import decode, without_slack
from labhand.formats.bags.frames import read_frames
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.storage import Entry, Topic
from labhand.formats.bags.streams import Survey
from labhand.formats.clouds import image_of
from labhand.formats.geometry_messages import from_transform
from labhand.formats.sensor_messages import colour_of, depth_of, lens_of
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import apply, from_xyz_rpy

LENS = Intrinsics(64, 48, 61.5, 60.5, 30.2, 25.1)
RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), "u1")
M, JOINTS = Messages(), "sensor_msgs/msg/JointState"


def scene(number):
    rng = np.random.default_rng(number)
    return (rng.integers(400, 1500, (48, 64)) * (rng.random((48, 64)) > 0.2) / 1000).astype("f4")


def with_nan(depth):
    return np.where(depth > 0, depth, np.nan).astype("f4")


def plain(m=M, count=3, topic="/cam/depth"):
    for i in range(count):
        yield i / 10, "/cam/camera_info", m.info(i / 10, "eye", LENS)
        yield i / 10, topic, m.image(i / 10, "eye", millimetres(scene(i)), "16UC1")


def frames_of(path, topic=None, **options):
    bag = Bag(path)
    survey = Survey(bag)
    return list(read_frames(bag, [survey.stream(topic or survey.only_depth_topic("--depth-topic"))], **options))


def assert_scenes(frames, count=3, tolerance=1e-6):
    assert len(frames) == count
    for number, frame in enumerate(frames):
        assert frame.stamp == pytest.approx(START + number / 10, abs=1e-6)
        assert frame.depth.dtype == np.float32
        np.testing.assert_allclose(frame.depth, scene(number), atol=tolerance)
        np.testing.assert_allclose(dataclasses.astuple(frame.intrinsics), dataclasses.astuple(LENS), atol=1e-3)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("mcap", mode) for mode in (None, "STORAGE", "MESSAGE")),
        *(("sqlite3", mode) for mode in (None, "FILE")),
        *(("ros1", mode) for mode in (None, "BZ2", "LZ4")),
    ],
)
def test_every_container(tmp_path, storage, compression):
    assert_scenes(frames_of(write_bag(tmp_path / "a", plain(Messages(storage == "ros1")), storage, compression)))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_lone_file_and_a_folder_that_a_killed_recorder_left(tmp_path, storage):
    folder = write_bag(tmp_path / "a", plain(), storage).rename(tmp_path / "run #2, 100%25?")
    assert_scenes(frames_of(folder / "metadata.yaml"))
    (folder / "metadata.yaml").unlink()
    assert_scenes(frames_of(folder))
    assert_scenes(frames_of(next(folder.iterdir())))


@pytest.mark.parametrize(("storage", "mode"), [("sqlite3", "FILE"), ("mcap", "FILE"), ("sqlite3", "MESSAGE")])
def test_a_compressed_bag_needs_no_metadata(tmp_path, storage, mode):
    folder = write_bag(tmp_path / "a", plain(), storage, mode)
    (folder / "metadata.yaml").unlink()
    (file,) = folder.iterdir()
    assert_scenes(frames_of(folder))
    assert_scenes(frames_of(file))
    if mode == "FILE":
        file.with_suffix("").write_bytes(zstandard.open(file).read())
        file.write_bytes(file.read_bytes()[:40])
        assert_scenes(frames_of(folder))


@pytest.mark.parametrize(
    ("storage", "mode"), [("mcap", "FILE"), ("mcap", "MESSAGE"), ("mcap", "STORAGE"), ("ros1", "BZ2"), ("ros1", "LZ4")]
)
def test_unpacking_stops_at_its_limit(tmp_path, monkeypatch, storage, mode):
    entries = [(0, "/cam/depth", Messages(storage == "ros1").image(0, "eye", np.zeros((2000, 2000), "u2"), "16UC1"))]
    monkeypatch.setattr(compression, "LARGEST_RECORD_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to over"):
        frames_of(write_bag(tmp_path / "a", entries, storage, mode))


def test_a_plain_ros1_chunk_has_the_same_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("labhand.formats.bags.storage.LARGEST_RECORD_BYTES", 1000)
    with pytest.raises(InputError, match="a chunk of over"):
        frames_of(write_bag(tmp_path / "a", plain(Messages(True)), "ros1"))


def test_chunks_that_overlap_in_time_are_merged(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = McapWriter(file, chunk_size=200, compression=CompressionType.LZ4)
        writer.start("ros2")
        schema = writer.register_schema(JOINTS, "ros2msg", b"")
        for first, topic in enumerate(("/even", "/odd")):
            channel = writer.register_channel(topic, "cdr", schema)
            for tick in range(first, 20, 2):
                writer.add_message(channel, tick, bytes(ROS2.serialize_cdr(M.joints(0, {"a": 1.0 * tick}), JOINTS)), 0)
        writer.finish()
    for topics, ticks in ((["/even", "/odd"], range(20)), (["/odd"], range(1, 20, 2))):
        assert [message.content.position[0] for message in Bag(tmp_path / "a.mcap").messages(topics)] == list(ticks)


@pytest.mark.parametrize(("encoding", "order"), [("rgb8", 1), ("bgr8", -1)])
def test_image_transport_leaves_a_tiffs_colours_in_their_order(encoding, order):
    data = cv2.imencode(".tiff", RGB[..., ::order])[1].tobytes()
    assert np.array_equal(colour_of(M.compressed(0, "eye", f"{encoding}; tiff compressed ", data), LENS), RGB)


def test_split_files_are_read_in_their_numbers_order(tmp_path):
    entries = list(plain(count=11))
    for number in range(11):
        part = write_bag(tmp_path / "parts" / str(number), entries[2 * number : 2 * number + 2])
        next(part.glob("*.mcap")).rename(tmp_path / f"run_{number}.mcap")
    assert_scenes(frames_of(tmp_path), 11)
    (tmp_path / "run_3.mcap").rename(tmp_path / "other.mcap")
    with pytest.raises(InputError, match="several bags"):
        frames_of(tmp_path)


def test_sqlite_from_before_definitions_were_stored_with_a_log_left_by_a_kill(tmp_path):
    source = next(write_bag(tmp_path / "a", plain(), "sqlite3").glob("*.db3"))
    with closing(sqlite3.connect(tmp_path / "old.db3")) as old:
        old.executescript(
            f"""PRAGMA journal_mode=WAL; ATTACH '{source}' AS new;
            CREATE TABLE topics AS SELECT id, name, type, serialization_format FROM new.topics;
            CREATE TABLE messages AS SELECT * FROM new.messages;"""
        )
        assert_scenes(frames_of(tmp_path / "old.db3"))


def test_ros1_converted_to_mcap(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer, channels = McapWriter(file, use_chunking=False), {}
        writer.start("ros1")
        for seconds, topic, message in plain(Messages(ros1=True)):
            kind = message.__msgtype__
            if topic not in channels:
                text = ROS1.generate_msgdef(kind)[0].encode()
                schema = writer.register_schema(kind.replace("/msg/", "/"), "ros1msg", text)
                channels[topic] = writer.register_channel(topic, "ros1", schema)
            writer.add_message(channels[topic], int(seconds * 1e9), bytes(ROS1.serialize_ros1(message, kind)), 0)
        writer.finish()
    assert_scenes(frames_of(tmp_path / "a.mcap"))


def body_points(depth):
    x, y, z = np.moveaxis(LENS.unproject(with_nan(depth)), -1, 0)
    return np.stack([z, -x, -y], -1)


ENCODINGS = {
    "32FC1": lambda t, depth: M.image(t, "eye", np.where(depth > 0, depth, np.inf).astype("f4"), "32FC1"),
    "padded": lambda t, depth: M.image(t, "eye", with_nan(depth), "32FC1", padding=7),
    "big-endian": lambda t, depth: M.image(t, "eye", millimetres(depth).astype(">u2"), "16UC1", padding=2),
    "mono16": lambda t, depth: M.image(t, "eye", millimetres(depth), "mono16"),
    "png": lambda t, depth: M.compressed_depth(t, "eye", depth, "16UC1", "png"),
    "png, as ROS 1 names it": lambda t, depth: M.compressed_depth(t, "eye", depth, "16UC1", ""),
    "rvl": lambda t, depth: M.compressed_depth(t, "eye", depth, "16UC1", "rvl"),
    "inverse png": lambda t, depth: M.compressed_depth(t, "eye", depth, "32FC1", "png"),
    "inverse rvl": lambda t, depth: M.compressed_depth(t, "eye", depth, "32FC1", "rvl"),
    "cloud": lambda t, depth: M.cloud(t, "eye", LENS.unproject(depth), padding=12),
    "cloud with x forward": lambda t, depth: M.cloud(t, "eye", body_points(depth)),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding(tmp_path, name):
    entries = [(i / 10, "/cam/depth", ENCODINGS[name](i / 10, scene(i))) for i in range(3)]
    entries += [] if "cloud" in name else [(5, "/cam/camera_info", M.info(5, "eye", LENS))]
    assert_scenes(frames_of(write_bag(tmp_path / "a", entries)), tolerance=3e-4 if "inverse" in name else 1e-6)


def realsense():
    root, wide = "/camera/camera", dataclasses.replace(LENS, fx=40, fy=40)
    colour, depth = "camera_color_optical_frame", "camera_depth_optical_frame"
    for i in range(3):
        t, counts = i / 10, millimetres(scene(i))
        yield t, f"{root}/depth/image_rect_raw", M.image(t, depth, counts, "16UC1")
        yield t, f"{root}/depth/camera_info", M.info(t, depth, wide)
        yield t, f"{root}/infra1/image_rect_raw", M.image(t, depth, counts, "mono16")
        yield t, f"{root}/depth/color/points", M.cloud(t, depth, np.ones((1, 50, 3)))
        yield t, f"{root}/aligned_depth_to_color/image_raw", M.image(t, colour, counts, "16UC1")
        yield t, f"{root}/aligned_depth_to_color/image_raw/compressedDepth", ENCODINGS["png"](t, scene(i))
        yield t, f"{root}/aligned_depth_to_color/camera_info", M.info(t, colour, LENS)
        yield t, f"{root}/color/camera_info", M.info(t, colour, LENS)
        data = png(np.roll(RGB, i, 0))
        yield t + 0.15, f"{root}/color/image_raw/compressed", M.compressed(t, colour, "rgb8; png compressed bgr8", data)


def test_realsense_lists_its_two_depths_and_pairs_each_with_its_own(tmp_path):
    path = write_bag(tmp_path / "a", realsense())
    with pytest.raises(InputError) as refusal:
        frames_of(path)
    aligned, raw = (line.strip() for line in str(refusal.value).splitlines()[1:])
    assert_scenes(frames := frames_of(path, aligned))
    assert all(np.array_equal(frame.rgb, np.roll(RGB, i, 0)) for i, frame in enumerate(frames))
    assert [(frame.intrinsics.fx, frame.rgb) for frame in frames_of(path, raw)] == [(40, None)] * 3
    with pytest.raises(InputError, match="not organised"):
        frames_of(path, "/camera/camera/depth/color/points")
    with pytest.raises(InputError, match="did you mean '/camera/camera/depth/image_rect_raw'"):
        frames_of(path, "/camera/depth/image_rect_raw")


def test_zed_needs_no_choice_and_its_cloud_gives_the_same_frames(tmp_path):
    root, optical, X_world_body = "/zed/zed_node", "zed_left_camera_optical_frame", from_xyz_rpy((1, 2, 3), (0, 1, 2))
    bgra = np.dstack([RGB[..., ::-1], RGB[..., :1]])
    entries = [
        (0, "/tf_static", M.tf(0, "world", "zed_left_camera_frame", X_world_body)),
        (
            0,
            "/tf_static",
            M.tf(0, "zed_left_camera_frame", optical, from_xyz_rpy((0, 0, 0), (-np.pi / 2, 0, -np.pi / 2))),
        ),
    ]
    for i, t in enumerate((0, 0.1, 0.2)):
        entries += [
            (t, f"{root}/depth/depth_registered", M.image(t, optical, with_nan(scene(i)), "32FC1")),
            (t, f"{root}/depth/camera_info", M.info(t, optical, LENS)),
            (t, f"{root}/confidence/confidence_map", M.image(t, optical, scene(9), "32FC1")),
            (t, f"{root}/left_raw/image_raw_color", M.image(t, optical, 0 * bgra, "bgra8")),
            (t, f"{root}/left_raw/camera_info", M.info(t, optical, LENS, (0.1, 0, 0, 0, 0))),
            (t, f"{root}/rgb/image_rect_color", M.image(t, optical, bgra, "bgra8")),
            (t, f"{root}/rgb/camera_info", M.info(t, optical, LENS)),
            (
                t,
                f"{root}/point_cloud/cloud_registered",
                M.cloud(t, "zed_left_camera_frame", body_points(scene(i)), RGB),
            ),
        ]
    path = write_bag(tmp_path / "a", entries)
    for topic in (None, f"{root}/point_cloud/cloud_registered"):
        assert_scenes(frames := frames_of(path, topic, placed=True))
        assert np.array_equal(frames[0].rgb, RGB)
        points = apply(frames[0].X_world_camera, LENS.unproject(with_nan(frames[0].depth)))
        np.testing.assert_allclose(points, apply(X_world_body, body_points(scene(0))), atol=1e-5)


def test_a_rectified_image_takes_the_projection_matrix():
    info = M.info(0, "eye", LENS, (0.2, 0, 0, 0, 0), raw_lens=dataclasses.replace(LENS, fx=70))
    assert lens_of(info).intrinsics.fx == 70 and lens_of(info).distortion
    assert lens_of(info, rectified=True).intrinsics == LENS and not lens_of(info, rectified=True).distortion


def test_a_cloud_from_a_distorting_lens_keeps_its_points_in_place():
    K, grid = np.array([[60.0, 0, 32], [0, 60, 24], [0, 0, 1]]), np.mgrid[:64, :48].T.astype(float)
    rays = cv2.undistortPoints(grid.reshape(-1, 1, 2), K, np.array([0.25, 0, 0, 0])).reshape(48, 64, 2)
    points = np.dstack([rays, np.ones((48, 64))]) / (1 - 0.5 * rays[..., :1])
    image = image_of(M.cloud(0, "eye", points))
    found = image.intrinsics.unproject(image.depth)[image.depth > 0]
    assert len(found) > 0.9 * 64 * 48 and np.abs(found[:, 2] - 0.5 * found[:, 0] - 1).max() < 0.006
    with pytest.raises(InputError, match="not the frame of its camera"):
        image_of(M.cloud(0, "base", apply(from_xyz_rpy((0.5, 0, 2), (3, 0.2, 1)), LENS.unproject(with_nan(scene(0))))))


def test_transforms_and_joints_follow_the_stamps_when_these_jump_back(tmp_path):
    entries = []
    for lap in range(2):
        for tick in range(20):
            t, when = tick / 10, 2 * lap + tick / 10
            entries.append((when, "/tf", M.tf(t, "/world", "eye", from_xyz_rpy((t, 0, 0), (0, 0, t)))))
            entries.append((when, "/joint_states", M.joints(t, {"elbow": t})))
            if tick in (0, 18):
                entries.append((when + 0.04, "/cam/depth", M.image(t + 0.03, "eye", scene(tick), "32FC1")))
    frames = frames_of(write_bag(tmp_path / "a", [(0, "/info", M.info(0, "eye", LENS)), *entries]), placed=True)
    for frame, t in zip(frames, (0.03, 1.83, 0.03, 1.83), strict=True):
        np.testing.assert_allclose(frame.X_world_camera, from_xyz_rpy((t, 0, 0), (0, 0, t)), atol=1e-5)
        assert frame.joints == {"elbow": pytest.approx(t - 0.03)}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "no depth image.*\n  nothing"),
        ([(0, "/rgb", M.image(0, "eye", RGB, "rgb8"))], r"no depth image.*\n  /rgb \(sensor_msgs/msg/Image\)"),
        (list(plain())[1::2], "no camera_info for /cam/depth"),
        ([*list(plain())[1::2], (0, "/cam/camera_info", M.info(0, "eye", LENS.binned(2)))], "64×48.*\n.*32×24"),
        ([*list(plain())[1::2], (0, "/i", M.info(0, "eye", dataclasses.replace(LENS, fx=0)))], "no focal length"),
        ([*plain(), (1, "/cam/depth", M.image(1, "eye", scene(0)[:9], "32FC1"))], "frame 4 of .*9 × 64"),
    ],
)
def test_what_is_missing_is_named(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        frames_of(write_bag(tmp_path / "a", entries))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_damage_gives_frames_or_a_named_error(tmp_path, storage):
    path = write_bag(tmp_path / "a", plain(Messages(storage == "ros1"), count=2), storage)
    path = path if path.is_file() else next(path.glob("a.*"))
    whole, rng, refused = np.fromfile(path, "u1"), np.random.default_rng(0), 0
    for trial in range(40):
        data = whole[: rng.integers(len(whole)) if trial % 4 == 0 else None].copy()
        data[rng.integers(0, len(data), 12)] = rng.integers(0, 256, 12)
        data.tofile(path)
        try:
            assert len(frames_of(path)) <= 2
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_damaged_compressed_depth_is_refused(codec):
    message, rng = M.compressed_depth(0, "eye", scene(0), "16UC1", codec), np.random.default_rng(0)
    for length in rng.integers(0, len(message.data) - 30, 30):
        with pytest.raises(InputError):
            depth_of(dataclasses.replace(message, data=message.data[:length]), LENS)


@pytest.mark.parametrize("cut", [0, 300_000])
def test_memory_does_not_grow_with_the_bag(tmp_path, cut):
    lens, peaks = Intrinsics(320, 240, 300, 300, 160, 120), []
    for count in (30, 150):
        entries = [
            (i / 30, "/cam/depth", M.image(i / 30, "eye", np.ones((240, 320), "f4"), "32FC1")) for i in range(count)
        ]
        path = next(write_bag(tmp_path / str(count), [(0, "/i", M.info(0, "eye", lens)), *entries]).glob("*.mcap"))
        with path.open("r+b") as file:
            file.truncate(path.stat().st_size - cut)
        tracemalloc.start()
        bag = Bag(path)
        assert sum(1 for _ in read_frames(bag, [Survey(bag).stream("/cam/depth")])) > count - 5
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert bool(bag.notes) == bool(cut)
    assert peaks[1] < peaks[0] + 1e6


def test_a_recording_by_librealsense_keeps_its_unit(tmp_path):
    pytest.importorskip("pyrealsense2")
    lens = realsense_lens(64, 48, 60)
    record_realsense(tmp_path / "a.db3", np.full((48, 64), 5000, "u2"), lens, RGB, lens, unit=0.0001, frames=3)
    frames = frames_of(tmp_path / "a.db3")
    assert frames and all(np.allclose(frame.depth, 0.5) and frame.intrinsics.fx == 60 for frame in frames)


def test_spare_bytes_after_a_message_are_ignored():
    data, topic = bytes(ROS2.serialize_cdr(M.joints(0, {"a": 0.5}), JOINTS)), Topic(JOINTS, "", ros1=False)
    assert decode(Entry("/joints", 0, data + bytes(8)), topic).position == [0.5]
    assert without_slack(data + bytes(8), JOINTS) == data


def test_a_pose_is_the_same_to_the_bit_however_often_it_is_sent_on():
    rng = np.random.default_rng(0)
    for X in [*(random_pose(rng) for _ in range(300)), from_xyz_rpy((0, 0, 1), (np.pi, 0, np.pi / 2))]:
        once = from_transform(M.tf(0, "a", "b", X).transforms[0].transform)
        assert np.array_equal(from_transform(M.tf(0, "a", "b", once).transforms[0].transform), once)
        np.testing.assert_allclose(once, X, atol=1e-12)
