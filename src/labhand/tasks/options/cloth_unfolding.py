"""The arguments of cloth unfolding."""

from typing import Literal

from pydantic import Field

from labhand.tasks.options.common import TaskOptions


class ClothUnfoldingOptions(TaskOptions):
    RECORDED = (*TaskOptions.RECORDED, "selector")

    cell: str = Field(default="cloth", description="cloth, or the path of a cell file")
    selector: str = Field(
        default="learned", description="learned, polygon, sharp_edge, lowest, random, or one that a package adds"
    )
    regrasps: int = Field(default=0, ge=0, le=10, description="How often to grasp again, at most, while that pays")
    garment: Literal["mixed", "towel", "shirt"] = Field(
        default="mixed", description="What the simulator drops; mixed is a towel on even seeds and a shirt on odd ones"
    )
    episodes: str = Field(default="", description="Folder in which to save each trial as a competition episode")
