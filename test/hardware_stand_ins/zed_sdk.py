"""A strict fake of Stereolabs' `pyzed.sl`: the SDK's names, defaults and habits, and nothing else."""

import sys
import time
from enum import Enum
from types import SimpleNamespace

import numpy as np

SERIAL = 30123456
ERROR_CODE = Enum(
    "ERROR_CODE",
    "SUCCESS CORRUPTED_FRAME CAMERA_REBOOTING CAMERA_NOT_DETECTED INVALID_SVO_FILE END_OF_SVOFILE_REACHED",
)
UNIT = Enum("UNIT", {"MILLIMETER": 1000, "METER": 1})
COORDINATE_SYSTEM = Enum("COORDINATE_SYSTEM", "IMAGE RIGHT_HANDED_Z_UP")
DEPTH_MODE = Enum("DEPTH_MODE", "NONE PERFORMANCE QUALITY ULTRA NEURAL NEURAL_PLUS")
RESOLUTION = Enum("RESOLUTION", {"HD2K": (2208, 1242), "HD1080": (1920, 1080), "HD720": (1280, 720), "VGA": (672, 376)})
VIEW, MEASURE = Enum("VIEW", "LEFT RIGHT"), Enum("MEASURE", "DEPTH CONFIDENCE")
TIME_REFERENCE = Enum("TIME_REFERENCE", "IMAGE CURRENT")
FLIP_MODE = Enum("FLIP_MODE", "OFF ON AUTO")
LATENCY = 0.04
"""From a frame's arrival, which is what the SDK stamps, until `grab` returns it."""
script = []
"""What the next grabs return, before they go back to succeeding."""


def install(set_item=dict.__setitem__):
    set_item(sys.modules, "pyzed", SimpleNamespace())
    set_item(sys.modules, "pyzed.sl", sys.modules[__name__])


class InitParameters:
    __slots__ = (
        *("_serial", "_svo", "async_grab_camera_recovery", "camera_fps", "camera_resolution", "coordinate_system"),
        *("camera_image_flip", "coordinate_units", "depth_mode", "depth_stabilization", "svo_real_time_mode"),
    )

    def __init__(self):
        self.coordinate_units, self.camera_resolution = UNIT.MILLIMETER, RESOLUTION.HD720
        self.camera_image_flip = FLIP_MODE.AUTO
        self.async_grab_camera_recovery, self._serial, self._svo = False, None, None

    def set_from_serial_number(self, serial_number):
        assert isinstance(serial_number, int)
        self._serial = serial_number

    def set_from_svo_file(self, svo_input_filename):
        self._svo = svo_input_filename


class RuntimeParameters:
    __slots__ = ()


class Mat:
    _data = None

    def get_data(self):
        """Not a copy."""
        return self._data

    def _fill(self, values):
        if self._data is None:
            self._data = values
        self._data[:] = values
        return ERROR_CODE.SUCCESS


class Camera:
    _settings = None

    @staticmethod
    def get_device_list():
        return [SimpleNamespace(serial_number=SERIAL)]

    def open(self, settings):
        if settings._svo and not settings._svo.endswith((".svo", ".svo2")):
            return ERROR_CODE.INVALID_SVO_FILE
        if not settings._svo and settings._serial != SERIAL:
            return ERROR_CODE.CAMERA_NOT_DETECTED
        assert settings.camera_image_flip == FLIP_MODE.OFF, "the picture could be upside down"
        self._settings, self._count = settings, 0
        self._shape = (376, 672) if settings._svo else settings.camera_resolution.value[::-1]
        return ERROR_CODE.SUCCESS

    def get_camera_information(self):
        height, width = self._shape
        left = SimpleNamespace(fx=262.0, fy=263.0, cx=width / 2 + 3, cy=height / 2 - 2)
        lenses, size = SimpleNamespace(left_cam=left), SimpleNamespace(width=width, height=height)
        return SimpleNamespace(camera_configuration=SimpleNamespace(calibration_parameters=lenses, resolution=size))

    def grab(self, runtime):
        assert isinstance(runtime, RuntimeParameters)
        code = script.pop(0) if script else ERROR_CODE.SUCCESS
        assert code != ERROR_CODE.CAMERA_REBOOTING or self._settings.async_grab_camera_recovery, "this would block"
        self._count += 1
        self._stamp = 1.5e9 if self._settings._svo else time.time() - LATENCY
        return ERROR_CODE.END_OF_SVOFILE_REACHED if self._settings._svo and self._count > 2 else code

    def get_timestamp(self, reference):
        stamp = self._stamp if reference == TIME_REFERENCE.IMAGE else time.time()
        return SimpleNamespace(get_nanoseconds=lambda: int(stamp * 1e9))

    def retrieve_image(self, mat, view):
        """In BGRA: the left view is red, and the right one blue."""
        colour = {VIEW.LEFT: (0, self._count, 200, 255), VIEW.RIGHT: (200, self._count, 0, 255)}[view]
        return mat._fill(np.full((*self._shape, 4), colour, np.uint8))

    def retrieve_measure(self, mat, measure):
        values = np.empty(self._shape, np.float32)
        if measure == MEASURE.DEPTH:
            values[:] = (1 + self._count / 10) * self._settings.coordinate_units.value
            values[0, :3] = np.nan, np.inf, -np.inf
        else:
            values[:], values[1] = 1, 100
        return mat._fill(values)

    def close(self):
        assert self._settings is not None
        self._settings = None
