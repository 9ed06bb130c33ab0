"""One run with record:=true and rviz:=true, in a namespace, and what becomes of its bag."""

import json
import os
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from bag_player import looping
from foreign_bags import Messages, write_bag
from graph_support import launched, observer, running
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import Image, JointState, PointCloud2
from support import labhand, until
from visualization_msgs.msg import Marker

from labhand.formats.bags.frames import read_frames
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.streams import Survey
from labhand.formats.geometry_messages import from_pose
from labhand.formats.sensor_messages import stamp_of
from labhand.nodes.views.rviz_command import CONFIG

# As rviz_default_plugins declares them.
DISPLAY_TYPES = {
    "RobotModel": "std_msgs/msg/String",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Image": "sensor_msgs/msg/Image",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
}
STAND_IN = """#!/usr/bin/env python3
import json, pathlib, sys
pathlib.Path(sys.argv[0] + ".json").write_text(json.dumps([sys.argv[3:], pathlib.Path(sys.argv[2]).read_text()]))
"""


def displays(config):
    for display in yaml.safe_load(config)["Visualization Manager"]["Displays"]:
        yield (
            display["Class"].removeprefix("rviz_default_plugins/"),
            display.get("Topic") or display["Description Topic"],
        )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """RViz is a stand-in that notes how it was started, and is closed at once."""
    folder, tools = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("tools")
    (tools / "rviz2").write_text(STAND_IN)
    (tools / "rviz2").chmod(0o755)
    words = "bin_picking", "cell:=ur5e_bin", "count:=2", "record:=true", "rviz:=true", "namespace:=lab"
    with pytest.MonkeyPatch.context() as patch, observer() as watcher:
        patch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
        clouds = watcher.listen(PointCloud2, "/lab/display/cloud", latched=True)
        masks = watcher.listen(Image, "/lab/display/masks", latched=True)
        with launched(watcher, folder, *words) as launch:
            launch.until(lambda: clouds and masks)
            topics = [topic["Value"] for _, topic in displays(CONFIG.read_text())]
            offers = {topic: watcher.node.get_publishers_info_by_topic(f"/lab/{topic}") for topic in topics}
            assert launch.process.wait(300) == 0, launch.log.read_text()
    assert "Traceback" not in launch.log.read_text()
    recorded = defaultdict(list)
    with AnyReader([folder / "bag"]) as reader:
        for connection, _, data in reader.messages():
            recorded[connection.topic.removeprefix("/lab/")].append(reader.deserialize(data, connection.msgtype))
    rviz = json.loads((tools / "rviz2.json").read_text())
    return SimpleNamespace(bag=folder / "bag", recorded=recorded, offers=offers, rviz=rviz, clouds=clouds, masks=masks)


def lines_of(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def test_each_display_of_rviz_matches_the_running_graph(run):
    arguments, config = run.rviz
    assert {"__ns:=/lab", "/tf:=/lab/tf", "/tf_static:=/lab/tf_static", "use_sim_time:=true"} <= set(arguments)
    assert len(list(displays(config))) == 7
    for kind, topic in displays(config):
        [offer] = run.offers[topic["Value"]]
        asked = QoSProfile(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
        )
        assert offer.topic_type == DISPLAY_TYPES[kind]
        assert qos_check_compatible(offer.qos_profile, asked)[0] != QoSCompatibility.ERROR


def test_the_markers_show_the_run_and_are_ones_that_rviz_accepts(run):
    shown = defaultdict(list)
    for topic in ("parts", "grasps", "path", "wrench"):
        for array in run.recorded[f"display/{topic}"]:
            assert len({(marker.ns, marker.id) for marker in array.markers}) == len(array.markers)
            assert {marker.header.frame_id for marker in array.markers} == {"world"}
            for marker in array.markers[1:]:
                shown[topic, marker.type].append(marker)
                assert marker.color.a > 0 and (marker.text or len(marker.points) > 1)
    X_world_camera, found = from_pose(run.recorded["camera/pose"][0].pose), run.recorded["detections"][0].detections
    for detection in found:
        X_world_part = X_world_camera @ from_pose(detection.results[0].pose.pose)
        assert any(np.allclose(from_pose(mesh.pose), X_world_part) for mesh in shown["parts", Marker.TRIANGLE_LIST])
        assert f"{detection.results[0].hypothesis.score:.2f}" in {
            m.text for m in shown["parts", Marker.TEXT_VIEW_FACING]
        }
    colours = {m.ns: (m.color.r, m.color.g, m.color.b) for m in shown["grasps", Marker.LINE_LIST]}
    refusals = {grasp.refusal for grasp in run.recorded["grasp_candidates"][0].grasps} - {""}
    assert {"best", *refusals} <= colours.keys() and len(set(colours.values())) == len(colours)
    ends = np.array([[getattr(m.points[-1], axis) for axis in "xyz"] for m in shown["path", Marker.LINE_STRIP]])
    grasps = np.array([from_pose(grasp.pose)[:3, 3] for grasp in run.recorded["grasp_candidates"][0].grasps])
    assert np.linalg.norm(ends[:, None] - grasps, axis=2).min() < 0.01
    assert shown["wrench", Marker.ARROW]
    heights = np.frombuffer(run.clouds[0].data, "f4")[2::4]
    assert abs(np.median(heights)) < 0.015


def test_a_replay_gives_the_recorded_poses_and_grasps_in_the_recorded_cell(run, tmp_path):
    assert not any("sim/" in topic for topic in run.recorded)
    done = labhand("run", "bin_picking", "backend:=bag", f"bag:={run.bag}", f"out:={tmp_path}", "--json")
    result, lines = json.loads(done.stdout), {line["stamp"]: line for line in lines_of(tmp_path)}
    assert list(lines) == [stamp_of(image) for image in run.recorded["camera/depth"]]
    assert result["arguments"]["cell"] == "ur5e_bin" and result["reproduced"] == result["recorded_poses"] >= 3
    for answer in run.recorded["detections"]:
        expected = [from_pose(detection.results[0].pose.pose) for detection in answer.detections]
        np.testing.assert_allclose([p["X_camera_part"] for p in lines[stamp_of(answer)]["poses"]], expected, atol=1e-6)
    for answer in run.recorded["grasp_candidates"]:
        expected = [from_pose(grasp.pose) for grasp in answer.grasps if not grasp.refusal]
        np.testing.assert_allclose([g["X_world_tcp"] for g in lines[stamp_of(answer)]["grasps"]], expected, atol=1e-6)
    refused = labhand("run", "bin_picking", "backend:=bag", f"bag:={run.bag}", f"out:={run.bag.parent}")
    assert refused.returncode == 2 and run.bag.exists()


def test_a_looping_player_of_someone_elses_bag_is_followed_round(run, tmp_path):
    bag, m = Bag(run.bag), Messages()
    frame = next(read_frames(bag, [Survey(bag).stream("/lab/camera/depth")], placed=True))
    entries = []
    for t in (0.0, 0.3):
        entries += [
            (t, "/tf", m.tf(t, "world", "optical", frame.X_world_camera)),
            (t, "/rs/depth/camera_info", m.info(t, "optical", frame.intrinsics)),
            (t, "/rs/depth/image/compressedDepth", m.compressed_depth(t, "optical", frame.depth, "16UC1", "png")),
        ]
    path, words = (
        write_bag(tmp_path / "theirs", entries),
        ("bin_picking", "cell:=ur5e_bin", "backend:=bag", "frames:=4"),
    )
    with observer() as watcher, looping(watcher.node, path), launched(watcher, tmp_path, *words) as launch:
        launch.until(launch.nodes)
        assert launch.process.wait(300) == 0, launch.log.read_text()
    lines = lines_of(tmp_path)
    assert len(lines) == 4 and min(np.diff([line["stamp"] for line in lines])) <= 0
    assert all(len(line["poses"]) == 2 and line["grasps"] for line in lines)


def test_a_killed_recorder_leaves_a_bag_that_others_read(tmp_path):
    with observer() as watcher, running(watcher, "recorder", run_folder=tmp_path) as recorder:
        topic = watcher.node.create_publisher(JointState, "/joint_states", 100)
        metadata = tmp_path / "bag/metadata.yaml"
        state = JointState(name=["a"], position=[0.5])
        until(lambda: topic.publish(state) or (metadata.exists() and "joint_states" in metadata.read_text()))
        recorder.kill()
    with (tmp_path / "bag/bag_0.mcap").open("rb") as file:
        found = next(make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages())
    assert found.decoded_message.position == [0.5]
    assert Bag(tmp_path / "bag").first_messages(["/joint_states"])["/joint_states"].name == ["a"]
