"""Publishes the cell as `robot_description`, and its links on /tf as `joint_states` moves them."""

import tf2_ros
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from labhand.cell.urdf import Link
from labhand.geometry.arrays import Transform
from labhand.geometry.transforms import invert
from labhand.motion.kinematics import Kinematics
from labhand.nodes.launching.graph import joint_topic
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import latched
from labhand.nodes.wire import convert


def run(host: Host) -> None:
    model, node = host.job.model, host.node
    kinematics, positions = Kinematics(model), model.home
    kinematics.poses(positions)
    node.create_publisher(String, "robot_description", latched()).publish(String(data=model.urdf))
    if host.job.options.backend == "bag" and not host.job.options.bag:
        # The bag that is being played brings its own transforms.
        host.work_forever()
    fixed = [link for link in model.links.values() if link.parent and not link.joint]
    static = tf2_ros.StaticTransformBroadcaster(node)
    static.sendTransform([_stamped(link, link.X_parent_link, Header()) for link in fixed])
    moving = tf2_ros.TransformBroadcaster(node)

    def on_joints(message: JointState) -> None:
        positions.update(convert.from_joint_state(message))
        poses = kinematics.poses(positions)
        links = [link for link in model.links.values() if link.joint and link.joint.driver in message.name]
        moving.sendTransform(
            [_stamped(link, invert(poses[str(link.parent)]) @ poses[link.name], message.header) for link in links]
        )

    node.create_subscription(JointState, joint_topic(host.job), on_joints, 10)
    host.work_forever()


def _stamped(link: Link, X_parent_link: Transform, when: Header) -> TransformStamped:
    header = Header(stamp=when.stamp, frame_id=link.parent)
    return TransformStamped(header=header, child_frame_id=link.name, transform=convert.to_transform(X_parent_link))
