"""The arguments of each task. The command, the launch files and the nodes' parameters all come from here."""

from typing import Literal

from pydantic import Field

from labhand.validation import Settings


class TaskOptions(Settings):
    cell: str = Field(description="A built-in cell, or the path of a cell file")
    backend: Literal["sim"] = Field(default="sim", description="What the task drives: sim is the MuJoCo cell")
    planner: Literal["ompl"] = Field(default="ompl", description="The motion planner")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seed of the first trial; each further trial takes the next")
    trials: int = Field(default=1, ge=1, le=10_000, description="How many trials to run")
    out: str = Field(default="", description="Folder for result.json and report.html; by default a new one in ./runs")


class BinPickingOptions(TaskOptions):
    cell: str = Field(default="fr3_bin", description="fr3_bin, panda_bin, ur5e_bin, or the path of a cell file")
    part: str = Field(default="bracket", description="The built-in bracket, or the path of an STL, OBJ, PLY or GLB mesh")
    part_unit: str = Field(default="", description="The mesh's unit, such as m or mm; by default inferred from its size")
    count: int = Field(default=6, ge=0, le=100, description="How many parts the simulator drops into the bin")


TASKS: dict[str, type[TaskOptions]] = {"bin_picking": BinPickingOptions}
