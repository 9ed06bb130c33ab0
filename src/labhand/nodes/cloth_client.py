"""The cloth grasp selector as a client of its node."""

from labhand.nodes.host import Host


class RosClothSelector:
    def __init__(self, host: Host) -> None:
        raise NotImplementedError
