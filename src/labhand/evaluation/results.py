"""A run's folder. result.json is replaced whole after every step, so it is complete however the run ends."""

import io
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
from labhand.formats.files import require_format, write_whole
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
        require_format(self.result.get("format"), FORMAT, path / "result.json")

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
        except OSError as error:
            raise InputError(
                f"cannot write the results to {error.filename}: {error.strerror}; choose another out:="
            ) from None
        write_whole(path / "result.json", json.dumps(result).encode())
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
            Image.fromarray(step.picture).save(jpeg := io.BytesIO(), "jpeg", quality=85)
            write_whole(self.path / entry["picture"], jpeg.getvalue())
        trial["steps"].append(entry)
        trial["score"], trial["seconds"] = dict(score), round(trial["seconds"] + sum(step.seconds.values()), 4)

    def add_film(self, webp: bytes) -> None:
        name = f"pictures/{self.trials[-1]['seed']}.webp"
        write_whole(self.path / name, webp)
        self.trials[-1]["film"] = name

    def save(self, changes: Mapping[str, Any]) -> None:
        self.result |= changes
        write_whole(self.path / "result.json", json.dumps(self.result, separators=(",", ":")).encode())

    def finish(self, error: str | None = None) -> None:
        """Record how the run ended, and write its report."""
        self.save({"status": "finished" if error is None else "stopped", "error": error})
        # A file's name among the arguments need not be valid Unicode.
        write_whole(self.path / "report.html", render_report(self.result, self.path).encode(errors="replace"))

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
