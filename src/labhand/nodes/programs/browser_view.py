"""Shows the robot and the display's topics in a browser on this computer."""

import sys
import time
from contextlib import closing
from functools import partial
from typing import Any

from sensor_msgs.msg import JointState

from labhand.nodes.launching.graph import joint_topic
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import Mailbox, latched
from labhand.nodes.views.browser_scene import BrowserScene
from labhand.nodes.views.display_topics import CLOUD, DISPLAY_TOPICS, MARKERS, MASKS
from labhand.nodes.wire import convert

PERIOD = 0.07


def run(host: Host) -> None:
    job = host.job
    with closing(BrowserScene(job.model, job.name.replace("_", " ").capitalize(), job.viewpoint)) as scene:
        print(f"Watch at {scene.url}", file=sys.stderr)
        shows: dict[str, Any] = {CLOUD: scene.show_cloud, MASKS: scene.show_masks}
        shows |= {topic: partial(scene.show_markers, topic) for topic in MARKERS}
        mailboxes = {topic: Mailbox(host, kind, topic, latched()) for topic, kind in DISPLAY_TOPICS.items()}
        joints, positions = Mailbox(host, JointState, joint_topic(job), 4), job.model.home
        while True:
            for topic, mailbox in mailboxes.items():
                for message in mailbox.take():
                    shows[topic](message)
            heard = {name: q for state in joints.take() for name, q in convert.from_joint_state(state).items()}
            if any(abs(heard.get(name, q) - q) > 1e-4 for name, q in positions.items()):
                positions |= heard
                scene.show_joints(positions)
            time.sleep(PERIOD)
