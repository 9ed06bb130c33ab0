"""The arguments of bin picking."""

from typing import Literal

from pydantic import Field

from labhand.tasks.options.common import TaskOptions


class BinPickingOptions(TaskOptions):
    RECORDED = (*TaskOptions.RECORDED, "part", "part_unit", "count", "place", "up")

    cell: str = Field(
        default="fr3_bin",
        description="fr3_bin, panda_bin, ur5e_bin, one of those with _stock or _suction, or a cell file",
    )
    part: str = Field(
        default="bracket",
        description="The built-in bracket, a mesh file (STL, OBJ, PLY, GLB or DAE), several with commas, or unknown",
    )
    part_unit: str = Field(
        default="", description="The mesh's unit, such as m or mm; by default inferred from its size"
    )
    count: int = Field(default=6, ge=0, le=100, description="How many parts the simulator drops into the bin")
    place: Literal["bin", "oriented"] = Field(
        default="bin", description="bin: drop each type into a bin of its own; oriented: lay the parts out in the tray"
    )
    up: Literal["auto", "+x", "-x", "+y", "-y", "+z", "-z"] = Field(
        default="auto", description="The mesh's axis that points up in the tray; by default the part lies flat"
    )
    script: str = Field(
        default="", description="A Python file whose function task(picker) takes the place of the built-in task"
    )
