"""Every feature through the library, the ROS action and the command, at the usual size and at ten times that."""

import itertools

from benchmarks.common import run_protocol, scratch, table


def skills(options):
    from benchmarks.speed.skills import COLUMNS, cases, measure

    with scratch() as folder:
        chosen = itertools.islice(cases(folder), 1 if options.quick else None)
        table(COLUMNS, (row for case in chosen for row in measure(*case)))


def commands(options):
    from benchmarks.speed.commands import COLUMNS, cases, empty_cache, measure

    with scratch() as folder:
        chosen, cache = itertools.islice(cases(folder), 4 if options.quick else None), empty_cache(folder)
        table(COLUMNS, (measure(cache, *case) for case in chosen))


run_protocol(__doc__, skills, commands)
