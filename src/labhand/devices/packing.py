"""Named arrays as bytes, for what one of labhand's processes hands to another."""

import dataclasses
import io
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from labhand.devices.protocols import Shot
from labhand.geometry.camera import Intrinsics

Fields: TypeAlias = Mapping[str, Any]


def pack(fields: Fields) -> bytes:
    """A field that is None is left out."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{name: value for name, value in fields.items() if value is not None})
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, Any]:
    """Numbers and texts come back as such, and everything else as arrays."""
    with np.load(io.BytesIO(data)) as arrays:
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def shot_fields(shot: Shot) -> Fields:
    return vars(shot) | {"intrinsics": dataclasses.astuple(shot.intrinsics)}


def shot_from(fields: Fields) -> Shot:
    width, height, *lens = fields["intrinsics"].tolist()
    return Shot(**{**fields, "intrinsics": Intrinsics(int(width), int(height), *lens)})
