"""What the command and the nodes need to know about any task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from labhand.cell.model import load_cell
from labhand.errors import InputError
from labhand.evaluation.results import RunFolder, Step
from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.jobs.viewpoint import Viewpoint
from labhand.tasks.options import parse_options
from labhand.tasks.options.common import TaskOptions

if TYPE_CHECKING:
    from labhand.jobs.observer import Observer
    from labhand.sim.simulator import Simulator
    from labhand.tasks.rig import Perception, Rig

Options = TypeVar("Options", bound=TaskOptions)
_Section = TypeVar("_Section")


class Referee(Protocol):
    """Sets up trials and judges them from the true state, which the task never sees."""

    def reset(self, seed: int) -> None: ...

    def score(self) -> dict[str, float]: ...

    def film(self) -> bytes: ...


class Job(ABC, Generic[Options]):
    """Making one reads and checks the user's files. Methods import what they need, as each node calls just one."""

    perception_nodes: ClassVar[tuple[str, ...]]
    """The programs that serve the task's rig in the graph, beside the devices and the planner."""

    def __init__(self, name: str, options: Options) -> None:
        self.name, self.options, self.model = name, options, load_cell(options.cell)

    @property
    def parts(self) -> Mapping[str, Mesh]:
        """What the pose estimator looks for."""
        return {}

    @property
    def rests(self) -> Mapping[str, Transform] | None:
        """`X_table_part` for each part, if they are to be laid down in a given way."""
        return None

    @property
    @abstractmethod
    def main_camera(self) -> str:
        """The camera that a recording is taken to be from, unless it says."""

    @property
    @abstractmethod
    def viewpoint(self) -> Viewpoint: ...

    @property
    def claims_arms(self) -> bool:
        """Whether the arms refuse everyone else's commands while the task runs."""
        return True

    @property
    def needs_compliance(self) -> bool:
        return False

    def check(self) -> list[str]:
        """Raise `InputError` for whatever would stop the run later. Returns what was inferred, for the user to see."""
        from labhand.devices.catalogue import require_ready
        from labhand.motion.planner import MotionPlanner

        if self.options.backend == "bag":
            from labhand.jobs.recordings import check_recording

            return check_recording(self)
        notes = []
        if self.options.backend == "real":
            require_ready(self.model.cell, self.options.cell, compliant=self.needs_compliance)
            notes.append(f"REAL hardware will move, at up to {self.model.cell.speed:.0%} of its speed")
        MotionPlanner(self.model).warm_up()
        return notes

    def begin_run(self) -> RunFolder:
        return RunFolder.create(self.name, self.options.model_dump(), self.summarise([]))

    @abstractmethod
    def simulator(self) -> "Simulator": ...

    @abstractmethod
    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        """A function that plays the trial with a given seed."""

    @abstractmethod
    def observer(self, rig: "Perception") -> "Observer":
        """A function that takes the place of the player in a replay."""

    @abstractmethod
    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """The headline figures. Each trial has `seed`, `seconds`, `steps` and `score`, which hardware leaves empty."""

    def _required(self, section: _Section | None, naming: str) -> _Section:
        """The task's own section of the cell file."""
        if section is None:
            raise InputError(f"{self.options.cell}: this cell has no {self.name} section to name {naming}")
        return section


def size_in_mm(mesh: Mesh) -> str:
    return " × ".join(f"{1000 * edge:.0f}" for edge in np.ptp(mesh.vertices, axis=0)) + " mm"


def make_job(task: str, arguments: Mapping[str, object]) -> Job[Any]:
    if arguments.get("bag"):
        from labhand.jobs.recordings import with_recorded_arguments

        arguments = with_recorded_arguments(task, arguments)
    options = parse_options(task, arguments)
    # A replay moves nothing, and so runs no script, whatever its bag may name.
    scripted = getattr(options, "script", "") and options.backend != "bag"
    job: Job[Any] = import_module(f"labhand.jobs.{task}.{'own_task' if scripted else 'job'}").JOB(task, options)
    return job
