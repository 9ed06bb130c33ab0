"""A run's folder. result.json is replaced whole after every step, so it is complete however the run ends."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from PIL import Image

from labhand.errors import InputError, LabhandError
from labhand.evaluation.report import format_figure, render_report
from labhand.folders import new_folder, numbered
from labhand.geometry.arrays import Picture

FORMAT = 1
CONTENTS = ("result.json", "report.html", "pictures", "bag", "frames.jsonl")


@dataclass(frozen=True, eq=False)
class Step:
    """One entry of a trial, such as a pick."""

    kind: str
    outcome: str
    good: bool
    meaning: str
    seconds: Mapping[str, float]
    """By stage."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    picture: Picture | None = None
    plots: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    """For each quantity, named with its unit, its values over time in seconds."""
    overlapped: Mapping[str, float] = field(default_factory=dict)
    """Seconds of work during the motions, by stage, which kept nothing waiting."""
    refusals: Sequence[Mapping[str, Any]] = ()
    """Why other grasps were not taken: each has a `reason`, its `meaning` and a `count`."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        """Open the run that `create` began at `path`."""
        self.path = path
        self.result: dict[str, Any] = json.loads((path / "result.json").read_bytes())

    @classmethod
    def create(cls, task: str, arguments: Mapping[str, Any], summary: Mapping[str, Any]) -> Self:
        """Begin a run in `arguments["out"]`. An earlier run's files there move into a folder of their own."""
        stamp = time.strftime("%Y%m%d-%H%M%S")
        result = {
            "format": FORMAT,
            "task": task,
            "status": "running",
            "error": None,
            "simulated": arguments["backend"] != "real",
            **summary,
            "arguments": dict(arguments),
            "headline": list(summary),
            "trial_results": [],
        }
        try:
            path = (
                Path(arguments["out"]).expanduser()
                if arguments["out"]
                else new_folder(Path("runs"), numbered(f"{task}-{stamp}"))
            )
            path.mkdir(parents=True, exist_ok=True)
            if earlier := [path / name for name in CONTENTS if (path / name).exists()]:
                kept = new_folder(path, numbered(f"before-{stamp}"))
                for old in earlier:
                    old.rename(kept / old.name)
            (path / "pictures").mkdir()
            (path / "result.json").write_text(json.dumps(result, indent=1))
        except OSError as error:
            raise InputError(
                f"cannot write the results to {error.filename}: {error.strerror}; choose another out:="
            ) from None
        return cls(path.resolve())

    @property
    def trials(self) -> list[dict[str, Any]]:
        trials: list[dict[str, Any]] = self.result["trial_results"]
        return trials

    @property
    def summary(self) -> str:
        figures = ", ".join(f"{name} {format_figure(self.result[name])}" for name in self.result["headline"])
        return (
            f"{'Simulated' if self.result['simulated'] else 'Measured'}: {figures}\nReport: {self.path / 'report.html'}"
        )

    def begin_trial(self, seed: int, score: Mapping[str, float]) -> None:
        self.trials.append({"seed": seed, "seconds": 0.0, "score": dict(score), "steps": [], "film": None})

    def add_step(self, step: Step, score: Mapping[str, float]) -> None:
        trial = self.trials[-1]
        entry: dict[str, Any] = vars(step) | {
            key: {stage: round(seconds, 4) for stage, seconds in getattr(step, key).items()}
            for key in ("seconds", "overlapped")
        }
        if step.picture is not None:
            entry["picture"] = f"pictures/{trial['seed']}-{len(trial['steps']) + 1}.jpg"
            with self._writing(entry["picture"]) as file:
                Image.fromarray(step.picture).save(file, "jpeg", quality=85)
        trial["steps"].append(entry)
        trial["score"], trial["seconds"] = dict(score), round(trial["seconds"] + sum(step.seconds.values()), 4)

    def add_film(self, webp: bytes) -> None:
        name = f"pictures/{self.trials[-1]['seed']}.webp"
        with self._writing(name) as file:
            file.write_bytes(webp)
        self.trials[-1]["film"] = name

    def save(self, changes: Mapping[str, Any]) -> None:
        self.result |= changes
        with self._writing("result.json") as file:
            file.write_text(json.dumps(self.result, separators=(",", ":")))

    def finish(self, error: str | None = None) -> None:
        """Record how the run ended, and write its report."""
        self.save({"status": "finished" if error is None else "stopped", "error": error})
        with self._writing("report.html") as file:
            file.write_text(render_report(self.result, self.path), encoding="utf-8")

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.finish("interrupted")
            raise
        except Exception as error:
            self.finish(str(error) if isinstance(error, LabhandError) else repr(error))
            raise

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        draft = self.path / f"{name}.part"
        try:
            yield draft
            draft.replace(self.path / name)
        except OSError as error:
            raise LabhandError(f"cannot write {self.path / name}: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)
