"""Who sets each trial up and scores it: the simulator's node, or a person."""

import sys

from labhand_ros.action import Referee

from labhand.errors import LabhandError
from labhand.nodes.clients.cell_state import CellState
from labhand.nodes.runtime.calls import Client
from labhand.nodes.runtime.host import Host


class RosReferee(Client):
    def __init__(self, host: Host, state: CellState) -> None:
        super().__init__(host, Referee, "sim/referee")
        self._state = state

    def reset(self, seed: int) -> None:
        self.ask(Referee.Goal(request=Referee.Goal.RESET, seed=seed))
        self._state.forget()

    def score(self) -> dict[str, float]:
        result = self.ask(Referee.Goal(request=Referee.Goal.SCORE))
        return {name: int(v) if v.is_integer() else v for name, v in zip(result.names, result.values, strict=True)}

    def film(self) -> bytes:
        return bytes(self.ask(Referee.Goal(request=Referee.Goal.FILM)).film)


class Operator:
    """Stands where the referee would in a real cell: a person sets each trial up, and nobody knows the true state."""

    def __init__(self, host: Host) -> None:
        self._host, self._began, self._waiting = host, False, False
        host.offer("next_trial", self._go_on)

    def reset(self, seed: int) -> None:
        if self._began:
            # A request from before the trial's end does not say that the cell is ready now.
            self._host.drain()
            print("Set the cell up, step clear, and run: labhand next CELL", file=sys.stderr)
            self._waiting = True
            while self._waiting:
                self._host.work(patience=1.0)
        self._began = True

    def score(self) -> dict[str, float]:
        return {}

    def film(self) -> bytes:
        return b""

    def _go_on(self) -> str:
        if not self._waiting:
            raise LabhandError("the last trial was still running; ask again")
        self._waiting = False
        return "the next trial begins"
