"""`labhand pose`: every instance of a part in a depth image, or in each frame of a bag."""

import argparse
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labhand.cli.parsers import Commands, add_command
from labhand.errors import InputError
from labhand.garbage import uncollected

if TYPE_CHECKING:
    from labhand.formats.frames import Frame
    from labhand.geometry.mesh import Mesh
    from labhand.perception.pose import PoseEstimate

MOST_HINTED_FRAMES = 3
"""A hint takes several more searches."""


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "pose", _pose, "find every instance of a part in a depth image, or in a bag's frames"
    )
    add = parser.add_argument
    add(
        "depth",
        type=Path,
        metavar="DEPTH|BAG",
        help="16-bit PNG, float TIFF or NPY; a bag's folder, .mcap, .db3 or .bag",
    )
    add(
        "--camera",
        type=Path,
        metavar="FILE",
        help="ROS calibration YAML, BOP JSON or cloth competition JSON (default for a bag: its camera_info)",
    )
    add(
        "--mesh",
        type=Path,
        required=True,
        action="append",
        metavar="FILE",
        help="STL, OBJ, PLY, GLB or DAE; repeat for more parts",
    )
    add("--mesh-unit", type=str.lower, metavar="UNIT", help="m, cm, mm or in (default: m or mm, by the part's size)")
    add(
        "--depth-scale",
        type=float,
        metavar="METRES",
        help="in one unit of DEPTH (default: the camera file's or the bag's, else 0.001 for integers)",
    )
    add(
        "--rgb",
        type=Path,
        metavar="FILE",
        help="colour registered to DEPTH; with a coloured mesh it settles what depth cannot",
    )
    add(
        "--mask",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="look only where this image is not black; may repeat",
    )
    add(
        "--box",
        type=float,
        nargs=4,
        action="append",
        default=[],
        metavar=("LEFT", "TOP", "RIGHT", "BOTTOM"),
        help="look only inside these pixels; may repeat",
    )
    add("--min-score", type=float, metavar="SCORE", help="0 to 1; lower finds more hidden parts, and more false ones")
    add("--picture", type=Path, metavar="FILE", help="write the poses drawn over the image; numbered, for a bag")
    add("--depth-topic", metavar="TOPIC", help="a bag's depth images or organised clouds (default: the only such)")
    add("--info-topic", metavar="TOPIC", help="a bag's camera_info (default: the one that fits the depth)")
    add("--color-topic", metavar="TOPIC", help="a bag's colour images (default: those from the depth's lens, if any)")
    add("--json", action="store_true", help="print only JSON")


def _pose(arguments: argparse.Namespace) -> None:
    from labhand.formats.bags import is_bag

    if arguments.min_score is not None and not 0 <= arguments.min_score <= 1:
        raise InputError(f"--min-score is {arguments.min_score:g}, but scores run from 0 to 1")
    inputs = [arguments.depth, arguments.camera, arguments.rgb, *arguments.mesh, *arguments.mask]
    if arguments.picture and arguments.picture.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"--picture would overwrite the input {arguments.picture}: choose another name")
    if is_bag(arguments.depth):
        _estimate(arguments, _bag_frames(arguments))
    else:
        with uncollected():
            _estimate(arguments, _one_frame(arguments))


def _estimate(arguments: argparse.Namespace, frames: Iterator[tuple["Frame", dict[str, Any]]]) -> None:
    first = next(frames)
    parts, units = _load_parts(arguments.mesh, arguments.mesh_unit)
    lens, scale = first[0].intrinsics, first[0].depth_scale
    _note(f"{arguments.depth}: {lens.width}×{lens.height}, depth scale {scale:g} m")

    from labhand.perception.pose import DEFAULT_MIN_SCORE, PoseEstimator
    from labhand.perception.pose.diagnosis import why_nothing_was_found

    estimator = PoseEstimator(parts)
    for name, model in estimator.models.items():
        _note(f"{name} is {model.symmetries}")
    min_score, hinted = DEFAULT_MIN_SCORE if arguments.min_score is None else arguments.min_score, 0
    for frame, place in itertools.chain([first], frames):
        poses = estimator.estimate(frame.depth, frame.intrinsics, mask=frame.mask, rgb=frame.rgb, min_score=min_score)
        hints = []
        if not poses and hinted < MOST_HINTED_FRAMES and frame.depth.any():
            hints = why_nothing_was_found(estimator, frame.depth, frame.intrinsics, frame.mask, min_score)
            hinted += 1
        if arguments.json:
            found = [{"X_camera_part": p.X_camera_part.tolist(), "score": p.score, "part": p.part} for p in poses]
            facts = {"mesh_units": units, "depth_scale": frame.depth_scale, "hints": hints}
            print(json.dumps({"poses": found, **place, **facts}), flush=True)
        else:
            print(f"Frame {place['frame']} at {place['stamp']:.3f} s: " if place else "", end="")
            _print_table(poses)
        for hint in hints:
            _note(hint)
        if picture := arguments.picture:
            _draw(picture.with_stem(f"{picture.stem}-{place['frame']:06}") if place else picture, frame, poses, parts)


def _one_frame(arguments: argparse.Namespace) -> Iterator[tuple["Frame", dict[str, Any]]]:
    from labhand.formats.frames import load_frame

    if not arguments.depth.exists():
        raise InputError(f"no image file or bag at {arguments.depth}")
    if arguments.depth_topic or arguments.info_topic or arguments.color_topic:
        raise InputError(f"topics are for a bag, and {arguments.depth} is not one")
    if not arguments.camera:
        raise InputError("a depth image needs --camera FILE, with the intrinsics of the camera that took it")
    files = arguments.depth, arguments.camera, arguments.depth_scale, arguments.rgb, arguments.mask, arguments.box
    yield load_frame(*files), {}


def _bag_frames(arguments: argparse.Namespace) -> Iterator[tuple["Frame", dict[str, Any]]]:
    """Each with its place in the bag."""
    from labhand.formats.bags.frames import read_frames
    from labhand.formats.bags.reader import Bag
    from labhand.formats.bags.streams import Survey
    from labhand.formats.cameras import load_camera
    from labhand.formats.frames import Frame, load_region
    from labhand.formats.sensor_messages import Lens

    if arguments.rgb:
        raise InputError("--rgb is for one depth image; a bag's colour comes from --color-topic")
    if arguments.depth_scale is not None and not 0 < arguments.depth_scale <= 1:
        raise InputError(f"--depth-scale is {arguments.depth_scale:g}; give the metres in one unit, such as 0.001")
    bag = Bag(arguments.depth)
    survey, lens = Survey(bag), None
    depth = arguments.depth_topic or survey.only_depth_topic("--depth-topic")
    if arguments.camera:
        camera = load_camera(arguments.camera, arguments.depth, survey.shape(depth))
        lens = Lens(camera.intrinsics, camera.distortion)
    stream = survey.stream(depth, arguments.info_topic, arguments.color_topic, lens)
    mask = load_region(arguments.mask, arguments.box, survey.shape(depth), stream.lens)
    _note(f"Reading {stream}")
    for number, seen in enumerate(read_frames(bag, [stream], depth_scale=arguments.depth_scale)):
        place = {"frame": number, "stamp": seen.stamp, "frame_id": stream.frame}
        yield Frame(seen.depth, seen.intrinsics, seen.depth_scale, seen.rgb, mask), place
    for note in bag.notes:
        _note(note)


def _load_parts(paths: list[Path], unit: str | None) -> tuple[dict[str, "Mesh"], dict[str, str]]:
    """Meshes and their units, named for their files."""
    from labhand.formats.meshes import load_mesh

    parts, units = {}, {}
    for path in paths:
        name = path.stem if [other.stem for other in paths].count(path.stem) == 1 else str(path)
        loaded = load_mesh(path, unit)
        parts[name], units[name] = loaded.mesh, loaded.unit
        sides = loaded.mesh.vertices.max(axis=0) - loaded.mesh.vertices.min(axis=0)
        size = " × ".join(f"{1000 * side:.0f}" for side in sides)
        _note(f"{path}: unit {loaded.unit} ({'given' if unit else 'inferred'}), so the part is {size} mm")
    return parts, units


def _print_table(poses: list["PoseEstimate"]) -> None:
    from labhand.geometry.transforms import quaternion

    print(f"{len(poses)} found" + (", in the camera's frame:" if poses else ""))
    if poses:
        print(f"score  {'position x y z (m)':<26}{'orientation x y z w':<33}part")
    for pose in poses:
        position, orientation = (
            " ".join(f"{value:7.4f}" for value in values)
            for values in (pose.X_camera_part[:3, 3], quaternion(pose.X_camera_part))
        )
        print(f"{pose.score:5.2f}  {position}   {orientation}  {pose.part}")


def _draw(path: Path, frame: "Frame", poses: list["PoseEstimate"], parts: dict[str, "Mesh"]) -> None:
    from labhand.evaluation.overlay import backdrop, draw_poses
    from labhand.formats.images import save_picture

    save_picture(path, draw_poses(backdrop(frame.depth, frame.rgb), frame.intrinsics, poses, parts))
    _note(f"Wrote {path}")


def _note(text: str) -> None:
    print(text, file=sys.stderr)
