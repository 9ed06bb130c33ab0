"""`labhand cloth`: the ICRA 2024 Cloth Competition's folders and server."""

import argparse
import json
import math
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labhand.cli.parsers import Commands, add_command, add_group
from labhand.errors import InputError, LabhandError
from labhand.garbage import uncollected

if TYPE_CHECKING:
    from labhand.evaluation.cloth_episodes import Selection
    from labhand.formats.cloth_server import CompetitionServer

POLL_PERIOD = 0.5


def register(commands: Commands) -> None:
    actions = add_group(commands, "cloth", "select grasps and measure coverage as in the ICRA 2024 Cloth Competition")
    select = add_command(actions, "select", _select, "rank the right arm's grasps on a start observation")
    coverage = add_command(actions, "coverage", _coverage, "the area that the cloth covers in a result observation")
    compete = add_command(
        actions, "compete", _compete, "fetch the newest observation from a server, and upload ranked grasps"
    )
    for parser in (select, coverage):
        parser.add_argument("folder", type=Path, metavar="OBSERVATION", help="an observation's or an episode's folder")
        parser.add_argument("--picture", type=Path, metavar="FILE", help="draw the result into this PNG or JPEG")
        parser.add_argument("--overwrite", action="store_true", help="replace the picture if it exists")
    coverage.add_argument(
        "--mask", type=Path, help="the cloth's mask (default: the folder's mask.png, else from depth)"
    )
    coverage.add_argument("--reference", help="the garment's reference area in m², or its reference observation")
    compete.add_argument("url", metavar="URL", help="the server, as http://HOST:5000")
    compete.add_argument("--team", default="labhand", help="the team's name (default: %(default)s)")
    compete.add_argument("--out", type=Path, default=Path("runs/competition"), help="folder (default: %(default)s)")
    compete.add_argument("--follow", action="store_true", help="answer each new observation, until interrupted")
    compete.add_argument("--timeout", type=_seconds, default=10.0, help="seconds of silence (default: %(default)g)")
    for parser in (select, compete):
        parser.add_argument("--selector", default="learned", help="which selector (default: %(default)s)")
        parser.add_argument(
            "--count", type=int, default=5, choices=range(1, 21), metavar="N", help="how many grasps (default: 5)"
        )
    for parser in (select, coverage, compete):
        parser.add_argument("--json", action="store_true", help="print only JSON")


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above zero")


@uncollected()
def _select(arguments: argparse.Namespace) -> None:
    from labhand.evaluation.cloth_episodes import RecordedCell
    from labhand.formats.cloth import START, observation_folder

    _check_picture(arguments)
    selection = RecordedCell(observation_folder(arguments.folder, START)).select(arguments.selector, arguments.count)
    _draw(arguments.picture, selection.frame, selection.mask, selection.grasps)
    document = _describe(selection)
    if arguments.json:
        print(json.dumps(document))
        return
    print("rank  score        x       y       z     roll   pitch     yaw")
    for rank, grasp in enumerate(document["grasps"], start=1):
        pose = [*grasp["position_in_meters"].values(), *grasp["rotation_euler_xyz_in_radians"].values()]
        print(f"{rank:4}  {grasp['score']:5.2f} " + "".join(f"{value:8.3f}" for value in pose))


@uncollected()
def _coverage(arguments: argparse.Namespace) -> None:
    from labhand.evaluation.cloth_episodes import RecordedCell
    from labhand.formats.cloth import RESULT, observation_folder

    _check_picture(arguments)
    reference = None if arguments.reference is None else _reference_area(arguments.reference)
    cell = RecordedCell(observation_folder(arguments.folder, RESULT))
    area, mask = cell.measure(arguments.mask)
    _draw(arguments.picture, cell.frame, mask)
    if arguments.json:
        print(json.dumps({"area_m2": area, "reference_area_m2": reference, "coverage": reference and area / reference}))
    elif reference is None:
        print(f"Area {area:.4f} m². For the coverage, give the garment's --reference.")
    else:
        print(f"Coverage {area / reference:.3f}: {area:.4f} of {reference:.4f} m²")


def _reference_area(text: str) -> float:
    from labhand.evaluation.cloth_episodes import RecordedCell
    from labhand.formats.cloth import RESULT, observation_folder

    try:
        area = RecordedCell(observation_folder(Path(text), RESULT)).measure()[0] if Path(text).is_dir() else float(text)
    except ValueError:
        raise InputError(f"--reference {text} is neither an area in m², such as 0.21, nor a folder") from None
    if not 0.001 < area < 5:
        raise InputError(f"--reference gives {area:g} m², which is no garment's area; it must lie between 0.001 and 5")
    return area


def _compete(arguments: argparse.Namespace) -> None:
    from labhand.formats.cloth_server import CompetitionServer, ServerError
    from labhand.grasping.cloth.selector import find_cloth_selector

    server, answered = CompetitionServer(arguments.url, arguments.timeout), None
    find_cloth_selector(arguments.selector)
    if arguments.follow:
        from labhand.cell.model import load_cell
        from labhand.motion.planner import MotionPlanner

        # Compiling the kernels must not eat into a trial's 30 seconds.
        MotionPlanner(load_cell("cloth")).warm_up()
    while True:
        path, sample_id = server.latest()
        if sample_id != answered:
            answered = sample_id
            try:
                _answer(server, path, sample_id, arguments)
            except LabhandError as error:
                if isinstance(error, ServerError) or not arguments.follow:
                    raise
                print(f"labhand: sample {sample_id} is skipped: {error}", file=sys.stderr)
        if not arguments.follow:
            return
        time.sleep(POLL_PERIOD)


def _answer(server: "CompetitionServer", path: str, sample_id: str, arguments: argparse.Namespace) -> None:
    from labhand.evaluation.cloth_episodes import RecordedCell
    from labhand.formats.cloth import grasp_document

    folder = server.download(path, sample_id, arguments.out)
    selection = RecordedCell(folder).select(arguments.selector, arguments.count)
    # The organisers try the oldest upload first.
    for rank, grasp in enumerate(selection.grasps, start=1):
        server.upload(grasp_document(grasp.X_world_tcp), f"grasp_{rank:02}.json", arguments.team, sample_id)
    _draw(folder.parent / "grasps.png", selection.frame, selection.mask, selection.grasps)
    summary = f"Uploaded {len(selection.grasps)} grasps for sample {sample_id}; see {folder.parent / 'grasps.png'}"
    document = {"sample_id": sample_id, "folder": str(folder.parent), **_describe(selection)}
    print(json.dumps(document) if arguments.json else summary, flush=True)


def _describe(selection: "Selection") -> dict[str, Any]:
    from labhand.formats.cloth import grasp_document

    return {
        "grasps": [grasp_document(grasp.X_world_tcp) | {"score": float(grasp.score)} for grasp in selection.grasps],
        "selection_seconds": round(selection.seconds["segment"] + selection.seconds["rank"], 4),
        "planning_seconds": round(selection.seconds["plan"], 4),
    }


def _check_picture(arguments: argparse.Namespace) -> None:
    if arguments.picture is not None and arguments.picture.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.picture} exists; name another picture, or add --overwrite")


def _draw(path: Path | None, *what: Any) -> None:
    if path is not None:
        from labhand.evaluation.cloth_overlay import draw_cloth
        from labhand.formats.images import save_picture

        save_picture(path, draw_cloth(*what))
