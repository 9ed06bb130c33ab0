"""How soon an arm stops after each fault. The robots are stand-ins; no hardware is involved."""

import numpy as np
from hardware_stand_ins.arm_node import GRAPH_FAULTS, arm_node
from hardware_stand_ins.benches import FAULTS, bench_for

from benchmarks.common import run_protocol, scratch, table
from labhand.cli.hardware import quiet_sdks


def faults(options):
    with quiet_sdks():
        rows = list(_rows(1 if options.quick else 10))
    table(("Fault in mid-motion", "Detected after, ms", "Stop follows after, ms"), rows)
    print("A negative time means that the robot had stopped before the fault was detected.\n")


def _rows(repeats):
    for make, fault in FAULTS:
        with bench_for(make, watchdog=0.2) as bench:
            yield _row(f"{make}: {fault}", [bench.recover() or bench.time_fault(fault) for _ in range(repeats)])
            bench.recover()
    with scratch() as folder, arm_node(folder) as node:
        for fault in GRAPH_FAULTS:
            yield _row(fault, [node.recover() or node.time_fault(fault)[:2] for _ in range(repeats)])


def _row(title, timings):
    return title, *(f"{np.median(column):.0f} ({column.max():.0f})" for column in 1000 * np.transpose(timings))


if __name__ == "__main__":
    run_protocol(__doc__, faults)
