"""Running a job's trials, and keeping what has been achieved whatever ends them."""

import sys

from labhand.devices.protocols import SimulatorResetError
from labhand.evaluation.results import RunFolder
from labhand.jobs.job import Job, Options, Referee
from labhand.tasks.rig import Rig

FILMED_TRIALS = 3


def run_trials(job: Job[Options], rig: Rig, referee: Referee, folder: RunFolder) -> None:
    options = job.options
    play = job.player(rig)

    def run_trial(seed: int, filmed: bool) -> None:
        referee.reset(seed)
        folder.begin_trial(seed, referee.score())
        folder.save(job.summarise(folder.trials))
        for count, step in enumerate(play(seed), start=1):
            folder.add_step(step, referee.score())
            folder.save(job.summarise(folder.trials))
            print(f"  {count:3}  {step.kind:18}{step.outcome:14}{sum(step.seconds.values()):5.1f} s", file=sys.stderr)
        if filmed and (film := referee.film()):
            folder.add_film(film)

    for number, seed in enumerate(range(options.seed, options.seed + options.trials), start=1):
        print(f"Trial {number} of {options.trials}, seed {seed}", file=sys.stderr)
        while len(folder.trials) < number:
            try:
                run_trial(seed, filmed=number <= FILMED_TRIALS)
            except SimulatorResetError:
                print("The simulator was reset, so the trial begins again", file=sys.stderr)
                del folder.trials[number - 1 :]
    folder.finish()
