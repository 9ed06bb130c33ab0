"""What a bag and a job have to do with each other: the run's arguments, its cameras, and what it asked and found."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from labhand.cell.drivers import RosCameraDriver
from labhand.errors import InputError
from labhand.formats.bags.frames import POSE
from labhand.formats.bags.reader import Bag, Source
from labhand.formats.bags.streams import Stream, Survey
from labhand.formats.files import require_format
from labhand.formats.sensor_messages import stamp_of
from labhand.jobs.job import Job
from labhand.tasks.options import TASKS

BAG_FOLDER = "bag"
SEARCH = "labhand_ros/msg/Search"
FORMAT = 1
_KEY = "labhand"


def describe_run(job: Job[Any]) -> dict[str, str]:
    """For the bag's custom data."""
    arguments = {name: value for name, value in job.options.model_dump().items() if name in job.options.RECORDED}
    absolute = {name: _absolute(value) for name, value in arguments.items() if isinstance(value, str)}
    simulated = job.options.backend != "real" and (job.options.backend != "bag" or was_simulated(job))
    return {
        _KEY: json.dumps(
            {"format": FORMAT, "task": job.name, "simulated": simulated, "arguments": arguments | absolute}
        )
    }


def with_recorded_arguments(task: str, arguments: Mapping[str, object]) -> dict[str, object]:
    """A bag of the same task supplies the cell and the parts that are not given."""
    run = _recorded_run(Bag(Path(str(arguments["bag"])).expanduser()))
    recorded = run.get("arguments") if run.get("task") == task and task in TASKS else None
    if not isinstance(recorded, dict):
        return dict(arguments)
    inherited = TASKS[task].RECORDED
    return {name: value for name, value in recorded.items() if name in inherited} | dict(arguments)


def was_simulated(job: Job[Any]) -> bool:
    return bool(job.options.bag and _recorded_run(open_bag(job)).get("simulated"))


def open_bag(job: Job[Any]) -> Bag:
    return Bag(Path(job.options.bag).expanduser())


def check_recording(job: Job[Any]) -> list[str]:
    if not job.options.bag:
        return []
    bag, out = open_bag(job), Path(job.options.out).expanduser()
    if job.options.out and bag.path.resolve().is_relative_to(out.resolve() / BAG_FOLDER):
        raise InputError(f"{out} holds the run that is to be replayed; choose another out:=")
    if (task := _recorded_run(bag).get("task", job.name)) != job.name and task in TASKS and not job.options.depth_topic:
        raise InputError(f"{bag.name} is a recording of {task}; replay it as that, or give depth_topic:=")
    return [f"Reading {stream} as {camera!r}" for stream, camera in find_cameras(job, bag).items()]


def find_cameras(job: Job[Any], source: Source) -> dict[Stream, str]:
    """The streams to replay, and the cell's name for each. A topic may be named in the cell file, or after a camera."""
    survey, cameras, chosen = Survey(source), job.model.cell.cameras, job.options.depth_topic
    drivers = {name: c.driver for name, c in cameras.items() if isinstance(c.driver, RosCameraDriver)}
    names = {driver.depth: name for name, driver in drivers.items() if driver.depth in source.types}
    own = {t: name for t in survey.depth_topics for name in cameras if t.endswith(f"/{name}/depth")}
    looks = {t: name for t, name in own.items() if t.removesuffix("depth") + POSE in source.types}
    names = looks or names or own
    topics = [chosen] if chosen else list(names)
    if not topics or (not chosen and len(set(names.values())) < len(names)):
        topics = [survey.only_depth_topic("depth_topic:=")]
    found = {}
    for topic in topics:
        driver = next((driver for driver in drivers.values() if driver.depth == topic), None)
        stream = survey.stream(topic, driver.camera_info if driver and driver.camera_info in source.types else None)
        found[stream] = names.get(stream.depth) or (stream.frame if stream.frame in cameras else job.main_camera)
    return found


class RecordedAnswers:
    """The messages of one type about each frame, read alongside the frames of a bag in which labhand was running."""

    def __init__(self, source: Source, kind: str, name: str) -> None:
        types = source.types if isinstance(source, Bag) and SEARCH in source.types.values() else {}
        self._topics = [topic for topic, found in types.items() if found == kind and topic.endswith(f"/{name}")]
        self._rest = (message.content for message in source.messages(self._topics))
        self._next = next(self._rest, None) if self._topics else None

    def __bool__(self) -> bool:
        return bool(self._topics)

    def about(self, camera: str, stamp: float) -> list[Any]:
        found = []
        while self._next is not None and stamp_of(self._next) <= stamp:
            if stamp_of(self._next) == stamp:
                if self._next.header.frame_id != camera:
                    break
                found.append(self._next)
            self._next = next(self._rest, None)
        return found


def _recorded_run(bag: Bag) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(run := json.loads(str(bag.custom_data.get(_KEY))), dict):
            require_format(run.get("format"), FORMAT, bag.name)
            return run
    return {}


def _absolute(value: str) -> str:
    """So that a replay finds the run's files from any folder. A bare word is a built-in name."""
    paths = [Path(word).expanduser() for word in value.split(",")]
    if value and all((path.suffix or len(path.parts) > 1) and path.parent.is_dir() for path in paths):
        return ",".join(str(path.absolute()) for path in paths)
    return value
