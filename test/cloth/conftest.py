import json
from contextlib import closing

import pytest
from support import labhand

from labhand.cell.model import load_cell
from labhand.cli.main import main
from labhand.jobs.direct import DirectRig
from labhand.sim.cloth_unfolding.simulator import ClothUnfoldingSimulator
from labhand.sim.cloth_unfolding.staging import Stage


@pytest.fixture(scope="session")
def cloth_cell():
    return load_cell("cloth")


@pytest.fixture(scope="session")
def stage(cloth_cell):
    return Stage(cloth_cell, cloth_cell.cell.cloth_unfolding)


@pytest.fixture
def cell_and_rig(cloth_cell):
    with closing(ClothUnfoldingSimulator(cloth_cell, cloth_cell.cell.cloth_unfolding, "towel")) as simulator:
        yield simulator, DirectRig(simulator)


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """The folder, the result and the episode of one simulated trial."""
    out = tmp_path_factory.mktemp("trial")
    run = labhand("run", "cloth_unfolding", "seed:=2", f"out:={out}", f"episodes:={out}", "--json")
    assert run.returncode == 0, run.stderr
    return out, json.loads(run.stdout), out / "sample_000000"


@pytest.fixture
def cloth_command(capsys):
    """`labhand cloth …` in this process, which saves a second of imports each time."""

    def run(*arguments):
        status = main(["cloth", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run
