"""Bin picking and insertion in the other simulators.

For `isaac`, first start isaac/build_cell.py, or test/simulators/isaac_stand_in.py, on the same ROS domain.
"""

from benchmarks.common import run_protocol, run_task, table

RUNS = (
    "bin_picking trials:=5",
    "bin_picking cell:=ur5e_bin trials:=2",
    "insertion stage:=insert trials:=9",
    "insertion stage:=insert trials:=9 clearance:=0.0005",
    "insertion stage:=insert trials:=9 cell:=ur5e_insertion",
)
QUICK_RUNS = ("bin_picking count:=1", "insertion stage:=insert")
FIGURES = {
    "bin_picking": ("{placed} of {parts} placed, in {attempts} attempts", "{collisions} collisions"),
    "insertion": ("{seated} of {trials} seated", "{peak_force_n:.0f} N at the peak"),
}


def gazebo(options):
    _tabulate("gazebo", options)


def isaac(options):
    _tabulate("isaac", options)


def _tabulate(backend, options):
    table(("Run", "Result", "Contact"), (_row(run, backend) for run in (QUICK_RUNS if options.quick else RUNS)))


def _row(run, backend):
    result = run_task("launch", *run.split(), f"backend:={backend}")
    return f"`{run}`", *(figure.format(**result) for figure in FIGURES[result["task"]])


if __name__ == "__main__":
    run_protocol(__doc__, gazebo, isaac)
