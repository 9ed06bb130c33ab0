"""One camera's topics, whether it is real or simulated."""

from sensor_msgs.msg import CameraInfo, Image

from labhand.devices.protocols import Shot
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

_EXTRAS = {"rgb": ("color", "rgb8"), "right": ("right", "rgb8"), "confidence": ("confidence", "32FC1")}


class CameraTopics:
    def __init__(self, host: Host, name: str) -> None:
        self._node, self._name = host.node, name
        self._topics = {
            topic: host.node.create_publisher(kind, f"{name}/{topic}", 2)
            for topic, kind in (("camera_info", CameraInfo), ("depth", Image), ("color", Image))
        }

    @property
    def wanted(self) -> bool:
        return any(topic.get_subscription_count() for topic in self._topics.values())

    def publish(self, shot: Shot) -> None:
        header = convert.to_header(shot.stamp, self._name)
        self._topics["camera_info"].publish(convert.to_camera_info(shot.intrinsics, header))
        if self._topics["depth"].get_subscription_count():
            self._topics["depth"].publish(convert.to_depth(shot.depth, header))
        for field, (topic, encoding) in _EXTRAS.items():
            if (pixels := getattr(shot, field)) is None:
                continue
            if topic not in self._topics:
                self._topics[topic] = self._node.create_publisher(Image, f"{self._name}/{topic}", 2)
            if self._topics[topic].get_subscription_count():
                self._topics[topic].publish(convert.to_image(pixels, encoding, header))
