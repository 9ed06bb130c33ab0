"""The arguments that every task takes."""

from typing import Literal

from pydantic import Field

from labhand.validation import Settings


class TaskOptions(Settings):
    cell: str = Field(description="A built-in cell, or the path of a cell file")
    backend: Literal["sim", "real"] = Field(
        default="sim", description="What the task drives: sim, the MuJoCo cell, or real, the cell file's devices"
    )
    planner: Literal["ompl"] = Field(default="ompl", description="The motion planner")
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="Seed of the first trial; each further trial takes the next"
    )
    trials: int = Field(default=1, ge=1, le=10_000, description="How many trials to run")
    out: str = Field(default="", description="Folder for result.json and report.html; by default a new one in ./runs")
