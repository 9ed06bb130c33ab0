"""`labhand pose`: every instance of a part in a depth image."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from labhand.errors import InputError

if TYPE_CHECKING:
    from labhand.formats.frames import Frame
    from labhand.geometry.mesh import Mesh
    from labhand.perception.pose import PoseEstimate


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("pose", help="find every instance of a part in a depth image")
    add = parser.add_argument
    add("depth", type=Path, metavar="DEPTH", help="16-bit PNG, float TIFF or NPY")
    add(
        "--camera",
        type=Path,
        required=True,
        metavar="FILE",
        help="ROS calibration YAML, BOP JSON or cloth competition JSON",
    )
    add(
        "--mesh",
        type=Path,
        required=True,
        action="append",
        metavar="FILE",
        help="STL, OBJ, PLY or GLB; repeat for more parts",
    )
    add("--mesh-unit", type=str.lower, metavar="UNIT", help="m, cm, mm or in (default: m or mm, by the part's size)")
    add(
        "--depth-scale",
        type=float,
        metavar="METRES",
        help="in one unit of DEPTH (default: the camera file's, else 0.001 for integers)",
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
    add("--picture", type=Path, metavar="FILE", help="write the poses drawn over the image")
    add("--json", action="store_true", help="print only JSON")
    parser.set_defaults(handler=_pose)


def _pose(arguments: argparse.Namespace) -> None:
    from labhand.formats.frames import load_frame

    if arguments.min_score is not None and not 0 <= arguments.min_score <= 1:
        raise InputError(f"--min-score is {arguments.min_score:g}, but scores run from 0 to 1")
    inputs = [arguments.depth, arguments.camera, arguments.rgb, *arguments.mesh, *arguments.mask]
    if arguments.picture and arguments.picture.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"--picture would overwrite the input {arguments.picture}: choose another name")
    frame = load_frame(
        arguments.depth, arguments.camera, arguments.depth_scale, arguments.rgb, arguments.mask, arguments.box
    )
    parts, units = _load_parts(arguments.mesh, arguments.mesh_unit)
    _note(f"{arguments.depth}: {frame.intrinsics.width}×{frame.intrinsics.height}, depth scale {frame.depth_scale:g} m")

    from labhand.perception.pose import DEFAULT_MIN_SCORE, PoseEstimator
    from labhand.perception.pose.diagnosis import why_nothing_was_found

    estimator = PoseEstimator(parts)
    for name, model in estimator.models.items():
        _note(f"{name} is {model.symmetries}")
    min_score = DEFAULT_MIN_SCORE if arguments.min_score is None else arguments.min_score
    poses = estimator.estimate(frame.depth, frame.intrinsics, mask=frame.mask, rgb=frame.rgb, min_score=min_score)
    hints = [] if poses else why_nothing_was_found(estimator, frame.depth, frame.intrinsics, frame.mask, min_score)
    if arguments.json:
        found = [
            {"X_camera_part": pose.X_camera_part.tolist(), "score": pose.score, "part": pose.part} for pose in poses
        ]
        print(json.dumps({"poses": found, "mesh_units": units, "depth_scale": frame.depth_scale, "hints": hints}))
    else:
        _print_table(poses)
    for hint in hints:
        _note(hint)
    if arguments.picture:
        _draw(arguments.picture, frame, poses, parts)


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
    from labhand.evaluation.overlay import draw_poses, shade_depth
    from labhand.formats.images import save_picture

    backdrop = shade_depth(frame.depth) if frame.rgb is None else frame.rgb
    save_picture(path, draw_poses(backdrop, frame.intrinsics, poses, parts))
    _note(f"Wrote {path}")


def _note(text: str) -> None:
    print(text, file=sys.stderr)
