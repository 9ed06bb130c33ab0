"""The arguments that every task takes."""

from typing import Literal, Self

from pydantic import Field, model_validator

from labhand.validation import Settings


class TaskOptions(Settings):
    cell: str = Field(description="A built-in cell, or the path of a cell file")
    backend: Literal["sim", "real", "bag", "gazebo", "isaac"] = Field(
        default="sim",
        description="sim: the MuJoCo cell; real: the cell file's devices; bag: a recording; gazebo; isaac",
    )
    bag: str = Field(default="", description="The recording that backend:=bag reads")
    planner: Literal["ompl", "moveit"] = Field(
        default="ompl", description="Who finds free paths: ompl, which is built in, or moveit"
    )
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="Seed of the first trial; each further trial takes the next"
    )
    trials: int = Field(default=1, ge=1, le=10_000, description="How many trials to run")
    out: str = Field(default="", description="Folder for result.json and report.html; by default a new one in ./runs")
    record: bool = Field(default=False, description="Whether to write a bag of the run into its folder")
    rviz: bool = Field(default=False, description="Whether to open RViz")
    view: bool = Field(default=False, description="Whether to show the run in a browser on this computer")
    namespace: str = Field(
        default="",
        pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*)?$",
        description="The ROS namespace of every node and topic, tf and clock included",
    )

    @model_validator(mode="after")
    def _pair_bag_with_its_backend(self) -> Self:
        if bool(self.bag) != (self.backend == "bag"):
            raise ValueError("backend:=bag and bag:=PATH go together")
        return self
