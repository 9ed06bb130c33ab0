"""The arguments of each task. The command, the launch files and the nodes' parameters all come from here."""

from collections.abc import Mapping

from labhand.errors import InputError
from labhand.tasks.options.bin_picking import BinPickingOptions
from labhand.tasks.options.cloth_unfolding import ClothUnfoldingOptions
from labhand.tasks.options.common import TaskOptions
from labhand.tasks.options.insertion import InsertionOptions
from labhand.validation import suggest

TASKS: dict[str, type[TaskOptions]] = {
    "bin_picking": BinPickingOptions,
    "insertion": InsertionOptions,
    "cloth_unfolding": ClothUnfoldingOptions,
}


def parse_options(task: str, arguments: Mapping[str, object]) -> TaskOptions:
    if task not in TASKS:
        raise InputError(f"{f'there is no task {task!r}' if task else 'name a task'}; {suggest(task, TASKS)}")
    return TASKS[task].checked(arguments, task)
