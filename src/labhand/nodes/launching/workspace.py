"""Building labhand's interfaces, and what ROS from PyPI lacks, for a graph that is started without `ros2 launch`."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from labhand.cache import cache_folder
from labhand.errors import LabhandError
from labhand.resources import SHARE

_FROM_FULL_ROS = {"tf2_ros": "tf2-ros-py", "control_msgs": "control-msgs", "vision_msgs": "vision-msgs"}


def ros_environment() -> dict[str, str]:
    """This process's environment, with the built packages added. Builds what no workspace has built."""
    if find_spec("rclpy") is None:
        raise LabhandError(
            "there is no ROS 2 here: source ROS 2 Jazzy, or install labhand with its ros extra, as in "
            "pip install '.[ros]'. `labhand run` needs no ROS"
        )
    portable = any(metadata.distributions(name="ros-rclpy"))
    missing = [f"ros-jazzy-{package}" for module, package in _FROM_FULL_ROS.items() if find_spec(module) is None]
    if missing and not portable:
        raise LabhandError(f"this ROS lacks some packages; run: sudo apt-get install {' '.join(missing)}")
    environment = dict(os.environ)
    _prepend(environment, "PATH", sysconfig.get_path("scripts"))
    if portable:
        _prepend(environment, "AMENT_PREFIX_PATH", sys.prefix)
        _prepend(environment, "CMAKE_PREFIX_PATH", sys.prefix)
        stand_ins = [manifest.parent for manifest in sorted(SHARE.glob("portable_ros/*/package.xml"))]
        _add_packages(environment, "what ROS from PyPI lacks", stand_ins, "portable_ros/*/**/*.*")
    elif find_spec("labhand_ros"):
        return environment
    _add_packages(environment, "labhand's ROS interfaces", [SHARE], "interfaces/*/*.*")
    return environment


def _prepend(environment: dict[str, str], variable: str, path: Path | str) -> None:
    environment[variable] = os.pathsep.join(filter(None, [str(path), environment.get(variable)]))


def _add_packages(environment: dict[str, str], title: str, packages: list[Path], sources: str) -> None:
    """Each build is kept under a hash of its sources and of this Python environment."""
    digest = hashlib.sha256(f"{sys.prefix} {sys.version}".encode())
    for file in sorted([SHARE / "interfaces" / "generate.cmake", *SHARE.glob(sources)]):
        digest.update(b"" if file.suffix == ".pyc" else file.name.encode() + file.read_bytes())
    folder = cache_folder().resolve() / "ros" / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            print(f"Building {title}, once; this takes about half a minute", file=sys.stderr)
            _run_colcon(packages, folder, environment)
            shutil.rmtree(folder / "build")
            (folder / "built").touch()
    prefix = folder / "install"
    _prepend(environment, "AMENT_PREFIX_PATH", prefix)
    _prepend(environment, "LD_LIBRARY_PATH", prefix / "lib")
    _prepend(environment, "PYTHONPATH", next(prefix.glob("**/*-packages")))


def _run_colcon(packages: list[Path], folder: Path, environment: dict[str, str]) -> None:
    if not (shutil.which(os.environ.get("CXX", "c++")) and shutil.which("make")):
        raise LabhandError("ROS interfaces need a C++ compiler and make; run: sudo apt-get install g++ make")
    shutil.rmtree(folder / "build", ignore_errors=True)
    command = [sys.executable, "-m", "colcon", "--log-base", os.devnull, "build", "--merge-install"]
    command += ["--paths", *map(str, packages), "--base-paths", os.devnull, "--cmake-args", "-Wno-dev"]
    command += ["-DLABHAND_INTERFACES_ONLY=ON", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
    with (folder / "build.log").open("w") as log:
        if subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log).returncode:
            raise LabhandError(f"colcon could not build the ROS interfaces; its output is in {log.name}")
