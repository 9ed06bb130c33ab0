"""The locator as a client of its node."""

from labhand_ros.action import Locate

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Transform
from labhand.nodes import convert, messages
from labhand.nodes.calls import Client
from labhand.nodes.host import Host
from labhand.perception.locating import Location


class RosLocator(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, Locate, "locate")

    def find(self, frame: Frame, part: str, table: str, area: Floats, upright: bool) -> Location:
        return self._locate(frame, part=part, table=table, area=area.astype(float), upright=upright)

    def refine(self, frame: Frame, part: str, X_world_part: Transform) -> Location:
        return self._locate(frame, part=part, guess=convert.to_pose(X_world_part))

    def _locate(self, frame: Frame, **fields: object) -> Location:
        result = self.ask(Locate.Goal(frame=messages.to_frame(frame), **fields))
        return Location(convert.from_pose(result.pose), result.score)
