import pytest

from labhand.jobs.job import make_job
from labhand.sim.foreign.export import export_scene


@pytest.fixture(scope="session")
def insertion():
    """The MuJoCo cell with a peg in the hand, and its scene."""
    simulator = make_job("insertion", {"stage": "insert"}).simulator()
    simulator.reset(3)
    yield simulator, export_scene(simulator)
    simulator.close()
