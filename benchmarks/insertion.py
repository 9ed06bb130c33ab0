"""Simulated insertions, on seeds that were not used in development."""

from benchmarks.common import progress, run_protocol, run_task, sample, table

COLUMNS = ("Protocol", "Seated", "95% interval", "At the first descent", "Mean s", "Peak N", "Collisions")
GENERATED = {
    "insert": (45, "stage:=insert"),
    "insert, no search": (45, "stage:=insert", "search:=false"),
    "tight": (45, "stage:=insert", "clearance:=0.00025"),
    "tight, no search": (45, "stage:=insert", "clearance:=0.00025", "search:=false"),
    "ur5e": (45, "stage:=insert", "cell:=ur5e_insertion"),
    "blocked": (9, "stage:=insert", "fault:=blocked_hole"),
    "full": (30, "stage:=full"),
    "full, by the fixture": (30, "stage:=full", "regrasp:=true"),
    "lattice": (10, "stage:=assembly"),
}


def generated(options):
    """FMB's pegs, and the built-in assembly."""
    _tabulate(GENERATED, options)


def boards(options):
    """FMB's three assemblies, from its own meshes."""
    names = ("board_1", "board_2", "board_3")
    _tabulate({name: (10, "stage:=assembly", f"assembly:={sample('fmb')}/meshes/{name}") for name in names}, options)


def _tabulate(protocols, options):
    names = [name for name in protocols if name in (options.only or protocols)]
    table(COLUMNS, (_row(name, options, *protocols[name]) for name in names[: 1 if options.quick else None]))


def _row(name, options, count, *words):
    result = run_task("run", "insertion", *words, f"seed:={options.seed}", f"trials:={1 if options.quick else count}")
    trials = result["trial_results"]
    seated = [trial for trial in trials if trial["score"]["seated"]]
    for trial in trials:
        if trial not in seated:
            progress(f"{name}, seed {trial['seed']}: {trial['steps'][-1]['outcome']}")
    return (
        name,
        f"{result['seated']} of {result['trials']}",
        " to ".join(f"{bound:.2f}" for bound in result["seated_rate_95"]),
        sum(all(step["facts"].get("attempt", 1) == 1 for step in trial["steps"]) for trial in seated),
        f"{result['seconds_per_trial']:.1f}",
        f"{result['peak_force_n']:.0f}",
        sum(trial["score"]["collisions"] for trial in trials),
    )


if __name__ == "__main__":
    run_protocol(__doc__, generated, boards, seed=7000, only=[])
