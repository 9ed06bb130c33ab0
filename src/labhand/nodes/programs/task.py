"""Runs the job's trials against the other nodes, and ends."""

from pathlib import Path

from labhand.evaluation.results import RunFolder
from labhand.jobs.trials import run_trials
from labhand.nodes.host import Host
from labhand.nodes.rig import Operator, RosReferee, RosRig


def run(host: Host) -> None:
    begun = host.parameter("run_folder", "", "The folder in which the launcher has begun this run")
    folder = RunFolder(Path(begun)) if begun else host.job.begin_run()
    with folder.recording_failure():
        rig = RosRig(host)
        referee = Operator(host) if rig.clock.real else RosReferee(host, rig.clock)
        run_trials(host.job, rig, referee, folder)
