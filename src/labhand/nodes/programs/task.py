"""Runs the job's trials against the other nodes, and ends."""

from labhand.jobs.trials import run_trials
from labhand.nodes.host import Host
from labhand.nodes.rig import Operator, RosReferee, RosRig


def run(host: Host) -> None:
    folder = host.open_run()
    with folder.recording_failure():
        rig = RosRig(host)
        referee = Operator(host) if rig.clock.real else RosReferee(host, rig.clock)
        run_trials(host.job, rig, referee, folder)
