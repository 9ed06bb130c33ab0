import os
from pathlib import Path

import pytest

from labhand.cell.model import load_cell
from labhand.formats.meshes import load_mesh
from labhand.resources import built_in_or_file

os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="", OPENBLAS_NUM_THREADS="1")
os.environ.pop("ROS_DOMAIN_ID", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and the stand-ins for robots share their makers' fixed ports."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("hardware" if item.path.parent.name == "hardware" else item.path.stem))


def pytest_runtest_logfinish():
    """libfranka gives its caller real-time priority. Graphs that inherited it would spin in DDS and starve the rest."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("LABHAND_TEST_DATA"):
        pytest.skip("LABHAND_TEST_DATA does not name the folder of sample data")
    return Path(os.environ["LABHAND_TEST_DATA"])


@pytest.fixture(scope="session")
def bracket():
    return load_mesh(built_in_or_file("part", "bracket")).mesh


@pytest.fixture(params=["fr3_bin", "panda_bin", "ur5e_bin"])
def model(request):
    return load_cell(request.param)
