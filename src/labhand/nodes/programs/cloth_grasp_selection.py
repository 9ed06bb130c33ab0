"""Serves `select_cloth_grasps`."""

import dataclasses

import numpy as np
from labhand_ros.action import SelectClothGrasps

from labhand.errors import InputError
from labhand.grasping.cloth.selector import HangingCloth, make_cloth_selector
from labhand.nodes import convert, messages
from labhand.nodes.host import Host
from labhand.perception.cloth import require_cloth
from labhand.validation import suggest


def run(host: Host) -> None:
    model = host.job.model
    selector = make_cloth_selector(host.job.options.selector, model)

    def answer(goal: SelectClothGrasps.Goal) -> SelectClothGrasps.Result:
        if goal.arm not in model.arms:
            raise InputError(f"no arm {goal.arm!r}; {suggest(goal.arm, model.arms)}")
        frame, held_point = messages.from_frame(goal.frame), convert.from_xyz(goal.held_point)
        if not np.isfinite(held_point).all():
            raise InputError("the held point must be finite")
        if len(goal.color.data):
            frame = dataclasses.replace(frame, rgb=convert.from_colour(goal.color, frame.intrinsics))
        mask = (messages.from_labels(goal.mask, frame) > 0) & (frame.depth > 0)
        grasps = selector.select(HangingCloth(frame, require_cloth(frame, mask), held_point, goal.arm))
        return SelectClothGrasps.Result(
            poses=[convert.to_pose(grasp.X_world_tcp) for grasp in grasps],
            scores=[float(grasp.score) for grasp in grasps],
        )

    host.serve(SelectClothGrasps, "select_cloth_grasps", answer)
    host.work_forever()
