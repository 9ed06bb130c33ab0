"""OBJ in the plain form that trimesh reads rightly.

It would skip indented lines, count negative indices from the end of the file, and fan concave faces into triangles
that lie outside them.
"""

from collections import defaultdict

import numpy as np

from labhand.geometry.arrays import Floats


def plain_obj(data: bytes) -> bytes:
    """Raises `ValueError` or `IndexError` for a damaged file."""
    lines, points, counts = list[str](), list[str](), dict.fromkeys(("v", "vt", "vn"), 0)
    polygons = defaultdict[int, list[int]](list)
    for line in data.decode("utf-8-sig", "replace").replace("\\\r\n", " ").replace("\\\n", " ").splitlines():
        kind, *words = line.partition("#")[0].split() or [""]
        if kind in counts:
            counts[kind] += 1
        elif kind == "f":
            if "-" in line:
                words = [_absolute(corner, counts) for corner in words]
            if len(words) > 3:
                polygons[len(words)].append(len(lines))
        else:
            # A material's name may hold a #.
            lines += [line.strip()] if kind else []
            continue
        lines.append(" ".join([kind, *words]))
        if kind == "v":
            points.append(lines[-1])
    if polygons:
        vertices = np.loadtxt(points, usecols=(1, 2, 3), ndmin=2)
        for numbers in polygons.values():
            _split_concave(lines, numbers, vertices)
    return "\n".join(lines).encode()


def _absolute(corner: str, counts: dict[str, int]) -> str:
    indices = zip(corner.split("/"), counts.values(), strict=False)
    return "/".join(str(count + 1 + int(index)) if index.startswith("-") else index for index, count in indices)


def _split_concave(lines: list[str], numbers: list[int], vertices: Floats) -> None:
    """The faces on these lines have equally many corners."""
    from manifold3d import triangulate

    outlines = vertices[np.array([[int(word.partition("/")[0]) - 1 for word in lines[n].split()[1:]] for n in numbers])]
    spokes = outlines - outlines[:, :1]
    fans = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = fans.sum(axis=1)
    for face in np.flatnonzero((np.einsum("fij,fj->fi", fans, normals) < 0).any(axis=1)):
        across = spokes[face, np.abs(spokes[face]).sum(axis=1).argmax()]
        axes = np.array([across, np.cross(normals[face], across)])
        flat = spokes[face] @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T
        corners = np.array(lines[numbers[face]].split()[1:])
        lines[numbers[face]] = "\n".join(f"f {' '.join(triangle)}" for triangle in corners[triangulate([flat])])
