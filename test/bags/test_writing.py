import os
import shutil

import pytest
import yaml
from foreign_bags import ROS2, Messages
from full_disk import full_disk
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

from labhand.errors import LabhandError
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.writer import BagWriter

KIND = "sensor_msgs/msg/JointState"


def begun(folder):
    writer = BagWriter(folder, {"who": "me"})
    for topic in ("/joints", "/kept", "/silent"):
        writer.add_topic(topic, KIND, ROS2.generate_msgdef(KIND, ros_version=2)[0], latched=topic == "/kept")
    return writer


def write(writer, numbers):
    for number in numbers:
        data = ROS2.serialize_cdr(Messages().joints(number, {"elbow": float(number)}), KIND)
        # Times of sending come a little out of order.
        writer.write("/joints" if number else "/kept", 10**9 + 10 * number - 25 * (number % 3 == 2), bytes(data))
    writer.flush()


def by_labhand(path):
    return [message.content.position[0] for message in Bag(path).messages(["/joints", "/kept"])]


def assert_all_read(folder, count):
    file, expected = next(folder.glob("*.mcap")), list(range(count))
    with AnyReader([folder]) as reader:
        assert [reader.deserialize(data, KIND).position[0] for _, _, data in reader.messages()] == expected
        assert reader.message_count == count
    with file.open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert [found.decoded_message.position[0] for found in reader.iter_decoded_messages()] == expected
    assert by_labhand(folder) == by_labhand(file) == expected
    assert Bag(folder).custom_data == Bag(file).custom_data == {"who": "me"}


def test_other_readers_take_the_bag_after_every_flush_and_at_its_end(tmp_path):
    writer = begun(tmp_path / "bag")
    for start in (0, 20, 40):
        write(writer, range(start, start + 20))
        assert_all_read(shutil.copytree(tmp_path / "bag", tmp_path / f"killed {start}"), start + 20)
    writer.close()
    assert_all_read(tmp_path / "bag", 60)
    described = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    topics = [entry["topic_metadata"] for entry in described["topics_with_message_count"]]
    durabilities = {topic["name"]: topic["offered_qos_profiles"][0]["durability"] for topic in topics}
    assert durabilities == {"/joints": "volatile", "/kept": "transient_local"}


def test_a_file_cut_anywhere_gives_every_batch_before_the_cut(tmp_path):
    writer, ends = begun(tmp_path / "bag"), []
    file = next((tmp_path / "bag").glob("*.mcap"))
    for start in (0, 5, 10):
        write(writer, range(start, start + 5))
        ends.append(file.stat().st_size)
    writer.close()
    whole = file.read_bytes()
    for length in range(ends[0], len(whole), 53):
        file.write_bytes(whole[:length])
        found = by_labhand(file)
        assert found == list(range(len(found))) and len(found) >= 5 * sum(end <= length for end in ends)


def test_an_earlier_bag_is_not_overwritten(tmp_path):
    begun(tmp_path / "bag").close()
    with pytest.raises(LabhandError, match=r"cannot write .*bag: File exists"):
        begun(tmp_path / "bag")


def test_a_full_disk_is_named_and_spoils_nothing_before_it(tmp_path):
    writer = begun(tmp_path / "bag")
    write(writer, range(5))
    writer.write("/silent", 2 * 10**9, os.urandom(10**6))
    with pytest.raises(LabhandError, match=r"cannot write .*bag_0\.mcap"), full_disk(10**6):
        writer.flush()
    writer.close()
    assert_all_read(tmp_path / "bag", 5)
