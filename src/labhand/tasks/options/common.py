"""The arguments that every task takes."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from labhand.validation import Settings


class TaskOptions(Settings):
    RECORDED: ClassVar[tuple[str, ...]] = ("cell", "seed", "trials")
    """What perception depends on, and so a replay takes from its bag.

    A bag may be anyone's, so none of these may name code to run or a place to write to.
    """

    cell: str = Field(description="A built-in cell, or the path of a cell file")
    backend: Literal["sim", "real", "bag", "gazebo", "isaac"] = Field(
        default="sim",
        description="sim: the MuJoCo cell; real: the cell file's devices; bag: a recording; gazebo; isaac",
    )
    bag: str = Field(default="", description="The recording that backend:=bag reads; with none, it hears ros2 bag play")
    depth_topic: str = Field(
        default="", description="With backend:=bag, the depth images or clouds; by default the only such topic"
    )
    frames: int = Field(default=0, ge=0, description="With backend:=bag, how many frames to take; 0 for all")
    planner: Literal["ompl", "moveit"] = Field(
        default="ompl", description="Who finds free paths: ompl, which is built in, or moveit"
    )
    seed: int = Field(
        default=0, ge=0, le=2**31 - 1, description="Seed of the first trial; each further trial takes the next"
    )
    trials: int = Field(default=1, ge=1, le=10_000, description="How many trials to run")
    out: str = Field(default="", description="Folder for result.json and report.html; by default a new one in ./runs")
    record: bool = Field(default=False, description="Whether to write a bag of the run into its folder")
    rviz: bool = Field(default=False, description="Whether to open RViz")
    view: bool = Field(default=False, description="Whether to show the run in a browser on this computer")
    gui: bool = Field(default=False, description="Whether backend:=gazebo opens Gazebo's window")
    namespace: str = Field(
        default="",
        pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*)?$",
        description="The ROS namespace of every node and topic, tf, clock and diagnostics included",
    )

    @model_validator(mode="after")
    def _pair_bag_with_its_backend(self) -> Self:
        if self.bag and self.backend != "bag":
            raise ValueError("bag:= needs backend:=bag")
        return self
