"""The two ends of /tf and /tf_static."""

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from tf2_ros.buffer import Buffer


def _latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    def __init__(self, buffer: Buffer, node: Node) -> None:
        self.buffer = buffer
        node.create_subscription(TFMessage, "/tf", self.callback, 100)
        node.create_subscription(TFMessage, "/tf_static", self.static_callback, _latched(100))

    def callback(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self.buffer.set_transform(transform, "")

    def static_callback(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self.buffer.set_transform_static(transform, "")


class TransformBroadcaster:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)

    def sendTransform(self, transforms: list[TransformStamped]) -> None:
        self._publisher.publish(TFMessage(transforms=transforms))


class StaticTransformBroadcaster:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(TFMessage, "/tf_static", _latched(1))
        self._by_child: dict[str, TransformStamped] = {}

    def sendTransform(self, transforms: list[TransformStamped]) -> None:
        self._by_child |= {transform.child_frame_id: transform for transform in transforms}
        self._publisher.publish(TFMessage(transforms=list(self._by_child.values())))
