"""The arguments of insertion."""

from typing import Literal

from pydantic import Field

from labhand.tasks.options.common import TaskOptions


class InsertionOptions(TaskOptions):
    RECORDED = (*TaskOptions.RECORDED, "stage", "peg", "socket", "assembly", "part_unit", "clearance")

    cell: str = Field(default="fmb", description="fmb, ur5e_insertion, or the path of a cell file")
    stage: Literal["insert", "full", "assembly", "policy"] = Field(
        default="full",
        description="insert: the peg starts in the hand; full: on the table; assembly; policy: your commands drive",
    )
    peg: str = Field(default="", description="An FMB peg such as star_M_long, or a mesh; by default each in turn")
    socket: str = Field(default="", description="The mesh that your own peg goes into")
    assembly: str = Field(
        default="lattice", description="lattice, a folder of meshes, or their common beginning, as in meshes/board_1"
    )
    part_unit: str = Field(default="", description="The unit of your meshes; by default inferred from their size")
    clearance: float = Field(
        default=0.0015, ge=0.0001, le=0.003, description="Metres a side between FMB's pegs and holes"
    )
    search: bool = Field(default=True, description="Whether to search by force when the peg does not go in")
    regrasp: bool = Field(default=False, description="Whether a lying peg goes by way of the fixture when it need not")
    fault: Literal["none", "blocked_hole", "missing_board"] = Field(
        default="none", description="What the simulator spoils"
    )
