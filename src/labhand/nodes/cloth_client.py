"""The cloth grasp selector as a client of its node."""

from labhand_ros.action import SelectClothGrasps

from labhand.grasping.cloth.selector import ClothGrasp, HangingCloth
from labhand.nodes import convert, messages
from labhand.nodes.calls import Client
from labhand.nodes.host import Host


class RosClothSelector(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, SelectClothGrasps, "select_cloth_grasps")

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        goal = SelectClothGrasps.Goal(
            frame=messages.to_frame(cloth.frame),
            mask=convert.to_image(cloth.mask, "mono8"),
            held_point=convert.to_xyz(cloth.held_point),
            arm=cloth.arm,
        )
        if cloth.frame.rgb is not None:
            goal.color = convert.to_image(cloth.frame.rgb, "rgb8")
        result = self.ask(goal)
        return [ClothGrasp(convert.from_pose(p), score) for p, score in zip(result.poses, result.scores, strict=True)]
