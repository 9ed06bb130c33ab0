"""A picking task of the user's own, as a job."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labhand.errors import InputError, LabhandError
from labhand.evaluation.results import Step
from labhand.jobs.bin_picking.job import BinPickingJob

if TYPE_CHECKING:
    from labhand.tasks.rig import Rig


class OwnTaskJob(BinPickingJob):
    @property
    def _path(self) -> Path:
        return Path(self.options.script).expanduser().absolute()

    def check(self) -> list[str]:
        self._load()
        return super().check()

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.jobs.bin_picking.steps import MEANINGS, to_step
        from labhand.tasks.bin_picking.picker import Pick, Picker
        from labhand.tasks.bin_picking.task import Turn

        task, picker = self._load(), Picker(rig, self.settings, self.parts, self.rests)

        def turns() -> Iterator[Turn]:
            picker.begin()
            with self._blaming_the_script():
                for told in task(picker):
                    match told:
                        case (Pick() as pick, str(outcome)) if outcome in MEANINGS:
                            seconds = picker.watch.lap(), picker.watch.overlapped()
                            delivery = pick.delivery.fixture, int(outcome == "placed")
                            yield Turn(pick.view, pick.grasp, outcome, picker.refused, *seconds, *delivery)
                        case _:
                            raise InputError(f"{self._path}: yield a pick and one of: {', '.join(MEANINGS)}")
            picker.finish()

        return lambda _seed: (to_step(turn, self.parts, self.settings.source) for turn in picker.watch.trial(turns()))

    def _load(self) -> Callable[..., Iterator[Any]]:
        if not self._path.is_file():
            raise InputError(f"there is no script {self.options.script!r}")
        with self._blaming_the_script():
            task = runpy.run_path(str(self._path)).get("task")
        if not inspect.isgeneratorfunction(task):
            raise InputError(f"{self._path} needs a function task(picker) that yields each pick with its outcome")
        return task

    @contextmanager
    def _blaming_the_script(self) -> Iterator[None]:
        try:
            yield
        except SyntaxError as error:
            raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
        except LabhandError:
            raise
        except (Exception, SystemExit) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._path)]
            if not frames:
                raise
            raise InputError(f"{self._path}, line {frames[-1].lineno}: {type(error).__name__}: {error}") from None


JOB = OwnTaskJob
