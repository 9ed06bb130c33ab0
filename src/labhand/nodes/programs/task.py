"""Runs the job's trials against the other nodes, and ends."""

from labhand.jobs.trials import run_trials
from labhand.nodes.clients.referee import Operator, RosReferee
from labhand.nodes.clients.rig import RosRig
from labhand.nodes.runtime.host import Host


def run(host: Host) -> None:
    folder = host.open_run()
    with folder.recording_failure():
        rig = RosRig(host)
        referee = Operator(host) if rig.clock.real else RosReferee(host, rig.clock)
        run_trials(host.job, rig, referee, folder)
