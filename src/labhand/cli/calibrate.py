"""`labhand calibrate board`, `run`, `solve` and `locate`."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labhand.cli.hardware import end_on_signals, quiet_sdks
from labhand.cli.parsers import Commands, add_command, add_group
from labhand.errors import InputError

if TYPE_CHECKING:
    from labhand.devices.protocols import Frame
    from labhand.jobs.job import Job
    from labhand.perception.calibration.hand_eye import Calibration


def register(commands: Commands) -> None:
    steps = add_group(commands, "calibrate", "measure where the cameras and the fixtures are", "STEP")

    printing = add_command(steps, "board", _board, "make the ChArUco board to print")
    printing.add_argument("file", metavar="PDF", nargs="?", type=Path, default=Path("board.pdf"))
    printing.add_argument("--paper", choices=("a4", "letter", "a3"), default="a4", type=str.lower)

    touring = add_command(
        steps, "run", _run, "move the arm through views of the board, solve, and on hardware save the result"
    )
    touring.add_argument("cell", metavar="CELL")
    touring.add_argument("--backend", choices=("sim", "real"), default="sim", help="only real moves hardware")
    touring.add_argument("--arm", help="for a fixed camera, the arm that holds the board")
    touring.add_argument("--views", type=int, default=24, help="from 8 to 200 (default 24)")
    touring.add_argument("--seed", type=int, default=0, help="for another choice of views")

    solving = add_command(steps, "solve", _solve, "solve from recorded pairs of poses")
    solving.add_argument("--setup", choices=("eye-in-hand", "eye-to-hand"), required=True)
    solving.add_argument("--hand", metavar="CSV", type=Path, required=True, help="X_base_hand as x,y,z,qx,qy,qz,qw")
    solving.add_argument("--target", metavar="CSV", type=Path, required=True, help="X_camera_target, row for row")
    solving.add_argument("--save", metavar="CELL", help="write the result into this cell file")
    solving.add_argument("--frame", default="", help="with --save, the link that is the hand or the base")

    locating = add_command(steps, "locate", _locate, "find a bin or a table in a depth frame")
    locating.add_argument("cell", metavar="CELL")
    locating.add_argument("fixture", metavar="FIXTURE")
    locating.add_argument("--depth", type=Path, help="a depth image from a fixed camera; by default one is taken")
    locating.add_argument("--intrinsics", type=Path, help="that image's camera file")
    locating.add_argument("--depth-scale", type=float, help="metres in one unit of that image")
    locating.add_argument("--save", action="store_true", help="write the pose into the cell file")

    for parser in (printing, touring):
        parser.add_argument("--square", type=float, default=0.035, help="a square's edge in metres (default 0.035)")
    for parser in (touring, solving, locating):
        parser.add_argument("--camera", help="its name in the cell file, if there are several")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _board(arguments: argparse.Namespace) -> None:
    from labhand.perception.calibration.board import PIXELS_PER_METRE, Board

    page = Board(arguments.square).page(arguments.paper)
    if arguments.file.suffix.lower() != ".pdf":
        raise InputError(f"{arguments.file}: the board is a PDF, which keeps its size in print; end the name in .pdf")
    try:
        with arguments.file.open("x+b") as file:
            page.save(file, "pdf", resolution=PIXELS_PER_METRE * 0.0254)
    except OSError as error:
        raise InputError(f"cannot create {arguments.file}: {error.strerror}") from None
    print(f"Print {arguments.file} at 100%, and glue it to something flat and stiff")


def _solve(arguments: argparse.Namespace) -> None:
    from labhand.formats.calibration_poses import read_poses
    from labhand.perception.calibration.hand_eye import calibrate

    result = calibrate(arguments.setup, read_poses(arguments.hand), read_poses(arguments.target))
    _show(result, {}, arguments.json)
    if arguments.save:
        from labhand.cell.calibration_update import own_cell_file
        from labhand.cell.model import load_cell
        from labhand.jobs.calibration import choose, in_cell_frames, save

        path, model = own_cell_file(arguments.save), load_cell(arguments.save)
        camera = choose("camera", arguments.camera, model.cell.cameras)
        _announce(path, save(path, camera, in_cell_frames(model, camera, result, arguments.frame), result, None))


def _run(arguments: argparse.Namespace) -> None:
    from labhand.cell.model import load_cell
    from labhand.jobs.calibration import choose, rehearse
    from labhand.perception.calibration.board import Board

    if not (8 <= arguments.views <= 200 and 0 <= arguments.seed < 2**31):
        raise InputError("--views is from 8 to 200, and --seed is zero or more")
    model, pattern = load_cell(arguments.cell), Board(arguments.square)
    camera = choose("camera", arguments.camera, model.cell.cameras)
    parent = model.cell.cameras[camera].parent
    arm = choose("arm", arguments.arm, model.arms if parent == "world" else [parent])
    if arguments.backend == "real":
        _run_on_hardware(arguments, camera, arm)
        return
    with tempfile.TemporaryDirectory(prefix="labhand-") as folder:
        _show(*rehearse(model, camera, arm, pattern, arguments.views, arguments.seed, Path(folder)), arguments.json)
    print("That was simulated, and nothing is saved; --backend real calibrates the hardware", file=sys.stderr)


def _run_on_hardware(arguments: argparse.Namespace, camera: str, arm: str) -> None:
    from labhand.cell.calibration_update import own_cell_file, unused_path
    from labhand.devices.catalogue import require_drivers, require_live_cameras
    from labhand.geometry.camera import Intrinsics
    from labhand.jobs.calibration import save, solve_recorded
    from labhand.nodes.bring_up.hardware import hardware_job
    from labhand.nodes.launching.launcher import consult

    path, job = own_cell_file(arguments.cell), hardware_job(arguments.cell, arguments.seed)
    require_drivers(job.model.cell, arguments.cell)
    require_live_cameras(job.model.cell, arguments.cell)
    folder = unused_path(path, camera)
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(f"cannot create {folder} for the samples: {error.strerror}") from None
    print(f"REAL hardware will move; the samples go into {folder}", file=sys.stderr)
    end_on_signals()
    tour = {"device": camera, "arm": arm, "square": arguments.square, "views": arguments.views, "folder": str(folder)}
    lens = Intrinsics(**consult(job, "calibration", tour, with_devices=True))
    result = solve_recorded(job.model, camera, folder)
    _show(result, {"simulated": False}, arguments.json)
    _announce(path, save(path, camera, result.X_mount_camera, result, lens))


def _locate(arguments: argparse.Namespace) -> None:
    import numpy as np

    from labhand.cell.calibration_update import own_cell_file, pose_entry, update_cell
    from labhand.geometry.transforms import angle_between
    from labhand.nodes.bring_up.hardware import hardware_job
    from labhand.perception.calibration.fixtures import locate_fixture

    job, path = hardware_job(arguments.cell), own_cell_file(arguments.cell) if arguments.save else None
    X = locate_fixture(job.model.cell, arguments.fixture, _frame(job, arguments))
    before, entry = job.model.cell.fixtures[arguments.fixture].pose.matrix, pose_entry(X)
    shift, turn = 1000 * float(np.linalg.norm((X - before)[:3, 3])), float(np.degrees(angle_between(X, before)))
    if arguments.json:
        print(json.dumps({"X_world_fixture": X.tolist(), "moved_mm": round(shift, 2), "moved_deg": round(turn, 2)}))
    else:
        print(f"pose: {_flow(entry)}\nThat is {shift:.1f} mm and {turn:.1f}° from its pose in the cell file")
    if path:
        _announce(path, update_cell(path, "fixtures", arguments.fixture, {"pose": entry}))


def _frame(job: "Job[Any]", arguments: argparse.Namespace) -> "Frame":
    from labhand.devices.protocols import Shot
    from labhand.formats.frames import load_frame
    from labhand.jobs.calibration import choose
    from labhand.nodes.bring_up.hardware import peek_arm, peek_camera, placed

    camera = choose("camera", arguments.camera, job.model.cell.cameras)
    settings = job.model.cell.cameras[camera]
    if settings.driver and not settings.calibrated:
        raise InputError(f"calibrate {camera} first: a fixture is found only as exactly as the camera's pose is known")
    if arguments.depth is None:
        with quiet_sdks():
            arms = {} if settings.parent == "world" else {settings.parent: peek_arm(job, settings.parent)}
            return placed(job, camera, peek_camera(job, camera), arms)
    if arguments.intrinsics is None or settings.parent != "world":
        raise InputError("--depth needs --intrinsics, and a camera that is fixed to the world")
    frame = load_frame(arguments.depth, arguments.intrinsics, arguments.depth_scale)
    return placed(job, camera, Shot(0.0, frame.intrinsics, frame.depth), {})


def _show(result: "Calibration", more: dict[str, Any], as_json: bool) -> None:
    from labhand.cell.calibration_update import pose_entry

    figures = result.figures | more
    name = "X_hand_camera" if result.setup == "eye-in-hand" else "X_base_camera"
    lines = [
        "Error on held-back views: {held_back_error_mm:.2f} mm, {held_back_error_deg:.2f}°",
        "Standard error of the camera's pose: {uncertainty_mm:.2f} mm, {uncertainty_deg:.2f}°",
        "Rejected, of {samples} samples counted from 0: {rejected}",
    ]
    if "true_error_mm" in figures:
        lines.append("Simulated error against the truth: {true_error_mm:.2f} mm, {true_error_deg:.2f}°")
    text = f"{name}: {_flow(pose_entry(result.X_mount_camera))}\n" + "\n".join(lines).format(**figures)
    print(json.dumps(figures) if as_json else text)
    if result.scale is not None:
        print(f"Warning: by the robot's motion, the target is {result.scale:.1%} of its assumed size", file=sys.stderr)


def _flow(entry: dict[str, list[float]]) -> str:
    return json.dumps(entry).replace('"', "")


def _announce(path: Path, kept: Path) -> None:
    print(f"Saved in {path}; the old file is {kept}", file=sys.stderr)
