"""The arguments of bin picking."""

from pydantic import Field

from labhand.tasks.options.common import TaskOptions


class BinPickingOptions(TaskOptions):
    cell: str = Field(default="fr3_bin", description="fr3_bin, panda_bin, ur5e_bin, or the path of a cell file")
    part: str = Field(
        default="bracket", description="The built-in bracket, or the path of an STL, OBJ, PLY or GLB mesh"
    )
    part_unit: str = Field(
        default="", description="The mesh's unit, such as m or mm; by default inferred from its size"
    )
    count: int = Field(default=6, ge=0, le=100, description="How many parts the simulator drops into the bin")
