"""The makers' SDKs, each of them optional."""

from importlib import import_module
from typing import Any

from labhand.errors import InputError

_EXTRA = "install labhand's {0} extra: `./labhand install {0}` or pip install '.[{0}]', in its checkout"
SDKS = {
    "franka": ("franky", _EXTRA.format("franka")),
    "ur": ("rtde_control", _EXTRA.format("ur")),
    "realsense": ("pyrealsense2", _EXTRA.format("realsense") + "; it needs the system's libusb-1.0-0 and libudev1"),
    "zed": (
        "pyzed.sl",
        "install the ZED SDK from Stereolabs and run its get_python_api.py; PyPI's pyzed is an unrelated package",
    ),
}
"""For each type of driver, the module that it needs and how to get it."""


def import_sdk(driver: str, module: str = "") -> Any:
    """`module` is for an SDK that has several."""
    main, remedy = SDKS[driver]
    try:
        return import_module(module or main)
    except ImportError as error:
        raise InputError(f"the {driver} driver cannot import {module or main} ({error}); {remedy}") from None
