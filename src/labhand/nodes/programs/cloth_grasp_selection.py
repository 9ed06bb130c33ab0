"""Serves `select_cloth_grasps`, and shows each cloth on `labels` and each answer on `grasp_candidates`."""

import dataclasses

import numpy as np
from labhand_ros.action import SelectClothGrasps
from labhand_ros.msg import GraspCandidates
from sensor_msgs.msg import Image

from labhand.errors import InputError
from labhand.grasping.cloth.selector import HangingCloth, make_cloth_selector
from labhand.grasping.grasp import Grasp
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.perception.cloth import require_cloth
from labhand.perception.segmentation import Label
from labhand.validation import suggest


def run(host: Host) -> None:
    model = host.job.model
    selector = make_cloth_selector(host.job.options.selector, model)
    openings = {name: Jaws(Kinematics(model), arm).max_width for name, arm in model.arms.items()}
    labels = host.node.create_publisher(Image, "labels", 1)
    candidates = host.node.create_publisher(GraspCandidates, "grasp_candidates", 10)

    def answer(goal: SelectClothGrasps.Goal) -> SelectClothGrasps.Result:
        if goal.arm not in model.arms:
            raise InputError(f"no arm {goal.arm!r}; {suggest(goal.arm, model.arms)}")
        frame, held_point = messages.from_frame(goal.frame), convert.from_xyz(goal.held_point)
        if not np.isfinite(held_point).all():
            raise InputError("the held point must be finite")
        if len(goal.color.data):
            frame = dataclasses.replace(frame, rgb=convert.from_colour(goal.color, frame.intrinsics))
        mask = (messages.from_labels(goal.mask, frame) > 0) & (frame.depth > 0)
        labels.publish(convert.to_image(mask * np.uint8(Label.OBJECT), "mono8", goal.frame.depth.header))
        grasps = selector.select(HangingCloth(frame, require_cloth(frame, mask), held_point, goal.arm))
        opening, header = openings[goal.arm], convert.to_header(frame.stamp, "world")
        shown = [messages.to_grasp(Grasp(grasp.X_world_tcp, 0.0, opening, float(grasp.score))) for grasp in grasps]
        candidates.publish(GraspCandidates(header=header, arm=goal.arm, grasps=shown))
        return SelectClothGrasps.Result(
            poses=[convert.to_pose(grasp.X_world_tcp) for grasp in grasps],
            scores=[float(grasp.score) for grasp in grasps],
        )

    host.serve(SelectClothGrasps, "select_cloth_grasps", answer)
    host.work_forever()
