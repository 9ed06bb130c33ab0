import os
import subprocess
import sys
import zipfile

from labhand.resources import SHARE

CHECK = """
from labhand.cell.model import load_cell
from labhand.evaluation.report import render_report
from labhand.resources import SHARE, built_in_or_file
print(SHARE, len(load_cell("ur5e_bin").driven_joints), built_in_or_file("part", "bracket").name)
"""


def test_the_wheel_carries_what_a_run_needs_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=SHARE, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site packages")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site packages")}
    printed = subprocess.check_output([sys.executable, "-c", CHECK], cwd=tmp_path, env=environment, text=True)
    share = tmp_path / "site packages" / "labhand" / "share"
    assert printed.strip() == f"{share} 7 bracket.obj"
    assert (share.parent / "evaluation" / "templates" / "report.html").exists()
    for folder in ("interfaces", "portable_ros", "urdf", "config"):
        files = (path for path in (SHARE / folder).rglob("*.*") if path.suffix != ".pyc")
        assert all((share / path.relative_to(SHARE)).exists() for path in files)
    assert {"CMakeLists.txt", "package.xml"} <= {path.name for path in share.iterdir()}
