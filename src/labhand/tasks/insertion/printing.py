"""The insertion task's parts as files for a 3D printer."""

from collections.abc import Mapping
from pathlib import Path

import trimesh
from manifold3d import Manifold, OpType

from labhand.cell.model import CellModel
from labhand.errors import InputError
from labhand.formats.files import writing_to
from labhand.geometry.mesh import Mesh
from labhand.geometry.prisms import to_mesh
from labhand.geometry.transforms import invert
from labhand.motion.kinematics import Kinematics
from labhand.tasks.insertion import fmb
from labhand.tasks.insertion.lattice import lattice


def printable_parts(model: CellModel, cradle: str, clearance: float) -> dict[str, Mesh]:
    parts = {f"peg_{name}": fmb.peg(name).mesh for name in fmb.PEGS}
    parts |= {f"board_{size}": fmb.board(size, clearance).mesh for size in fmb.SIZES}
    base, pieces = lattice()
    parts |= {f"lattice_{name}": solid.mesh for name, solid in {"base": base, **pieces}.items()}
    poses = Kinematics(model).poses(model.home)
    blocks = [
        Manifold.hull_points(shape.moved(invert(poses[cradle]) @ poses[link]).corners)
        for link in model.below(cradle)
        for shape in model.links[link].shapes
    ]
    return parts | {"fixture": to_mesh(Manifold.batch_boolean(blocks, OpType.Add))}


def write_for_printing(parts: Mapping[str, Mesh], folder: Path) -> None:
    paths = {folder / f"{name}.stl": mesh for name, mesh in parts.items()}
    if taken := next((path for path in paths if path.exists()), None):
        raise InputError(f"{taken} exists already; choose another folder")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path, mesh in paths.items():
            trimesh.Trimesh(1000 * mesh.vertices, mesh.faces, process=False).export(path)
