"""The arguments of cloth unfolding."""

from pydantic import Field

from labhand.tasks.options.common import TaskOptions


class ClothUnfoldingOptions(TaskOptions):
    cell: str = Field(default="cloth", description="cloth, or the path of a cell file")
