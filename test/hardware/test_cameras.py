"""The camera drivers: the real RealSense pipeline on recordings, a fake ZED SDK, and any ROS camera."""

import sys
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from hardware_stand_ins import zed_sdk
from hardware_stand_ins.cameras import X_COLOUR_DEPTH, FailingCamera, realsense_lens, record_realsense
from support import until

from labhand.cell.drivers import RealSenseDriver, RosCameraDriver, ZedDriver
from labhand.cell.model import load_cell
from labhand.devices.cameras import watch
from labhand.devices.cameras.realsense import RealSenseCamera, _undistorted
from labhand.devices.cameras.sources import open_source
from labhand.devices.cameras.zed import ZedCamera
from labhand.devices.protocols import DeviceError, Shot
from labhand.devices.sdk import SDKS, import_sdk
from labhand.errors import InputError
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import apply

TARGET = (0.11, -0.07, 0.4)
"""In the depth camera's frame, in front of a wall at 0.6 m."""
SEEN = apply(X_COLOUR_DEPTH, np.array(TARGET))
VGA = (672, 376)
LENS = Intrinsics(64, 48, 50, 50, 31.5, 23.5)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A D405's depth unit, and a colour lens with distortion."""
    rs = pytest.importorskip("pyrealsense2")
    depth_lens, colour_lens = realsense_lens(320, 240, 200), realsense_lens(320, 240, 260, (-0.2, 0.05, 0.001, 0, 0))
    depth, rgb = np.full((240, 320), 6000, np.uint16), np.zeros((240, 320, 3), np.uint8)
    for image, lens, point, value in ((depth, depth_lens, TARGET, 4000), (rgb, colour_lens, SEEN, (255, 0, 0))):
        column, row = map(round, rs.rs2_project_point_to_pixel(lens, list(point)))
        image[row - 4 : row + 5, column - 4 : column + 5] = value
    path = tmp_path_factory.mktemp("realsense") / "recording.db3"
    record_realsense(path, depth, depth_lens, rgb, colour_lens, 0.0001)
    return RealSenseDriver(type="realsense", recording=str(path))


@pytest.fixture
def zed(monkeypatch):
    zed_sdk.install(monkeypatch.setitem)
    return ZedDriver(type="zed", serial=zed_sdk.SERIAL)


@contextmanager
def ros_camera(best_effort=False, age=0.0, colour_frame="optical", **changes):
    """Its driver sends millimetres, BGRA, and colour a little after depth."""
    pytest.importorskip("labhand_ros")
    from graph_support import observer
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import CameraInfo, Image

    from labhand.nodes.devices.foreign_camera import ForeignCamera
    from labhand.nodes.wire import convert

    with observer() as watcher:
        qos = qos_profile_sensor_data if best_effort else 2
        topics = {"depth": Image, "color": Image, "camera_info": CameraInfo}
        depth, colour, info = (watcher.node.create_publisher(kind, f"/x/{name}", qos) for name, kind in topics.items())

        def publish():
            header = convert.to_header(time.time() - age, "optical")
            depth.publish(convert.to_image(np.full((48, 64), 1100), "16UC1", header))
            info.publish(convert.to_camera_info(LENS, header))
            later = convert.to_header(time.time() - age + 0.005, colour_frame)
            colour.publish(convert.to_image(np.full((48, 64, 4), (0, 1, 200, 255)), "bgra8", later))

        watcher.node.create_timer(0.03, publish)
        driver = RosCameraDriver(type="ros", **{name: f"/x/{name}" for name in topics} | changes)
        yield ForeignCamera(watcher, driver, 2.0)


@pytest.fixture(params=["sim", "realsense", "zed", "ros", "best-effort ros"])
def source(request):
    """A function that gives the next shot, and the true depth in the middle of it."""
    if request.param == "sim":
        from labhand.sim.bin_picking.simulator import BinPickingSimulator

        model = load_cell("fr3_bin")
        with closing(BinPickingSimulator(model, model.cell.bin_picking, {}, 0)) as cell:

            def read():
                cell.world.advance(0.01)
                frame = cell.cameras["camera"].capture()
                return Shot(time.time(), frame.intrinsics, frame.depth, frame.rgb)

            yield read, 0.715
    elif request.param == "realsense":
        with closing(RealSenseCamera(request.getfixturevalue("recording"), (320, 240))) as camera:
            yield camera.read, 0.598
    elif request.param == "zed":
        with closing(ZedCamera(request.getfixturevalue("zed"), VGA)) as camera:
            yield camera.read, 1.1
    else:
        with ros_camera(best_effort=request.param != "ros") as camera:
            yield camera.first, 1.1


def test_every_camera_gives_fresh_metres_that_stay_as_they_were(source):
    read, distance = source
    shot = read()
    depth, rgb, lens = shot.depth.copy(), shot.rgb.copy(), shot.intrinsics
    assert read().stamp > shot.stamp == pytest.approx(time.time(), abs=2)
    assert (shot.depth == depth).all() and (shot.rgb == rgb).all()
    assert (depth.dtype, depth.shape) == (np.float32, (lens.height, lens.width))
    assert (rgb.dtype, rgb.shape) == (np.uint8, (lens.height, lens.width, 3))
    assert np.isfinite(depth).all() and depth.min() >= 0
    assert np.median(depth[lens.height // 2]) == pytest.approx(distance, abs=0.004)


def test_a_realsense_puts_depth_and_colour_where_a_pinhole_would_see_them(recording):
    arguments = {"driver": recording.model_dump(), "width": 320, "height": 240}
    with closing(watch.IsolatedCamera(open_source, arguments, 30, 2.0)) as camera:
        shot = camera.first()
    expected = shot.intrinsics.project(SEEN)
    for target in (np.abs(shot.depth - SEEN[2]) < 5e-4, shot.rgb[..., 0] == 255):
        assert np.argwhere(target).mean(axis=0)[::-1] == pytest.approx(expected, abs=1)
    assert (shot.depth > 0).mean() > 0.99


@pytest.mark.parametrize(
    "model", ["none", "brown_conrady", "inverse_brown_conrady", "modified_brown_conrady", "kannala_brandt4"]
)
def test_each_realsense_lens_model_is_undone_as_the_sdk_projects_it(model):
    rs = pytest.importorskip("pyrealsense2")
    lens = realsense_lens(320, 240, 200, (-0.2, 0.05, 0.002, -0.001, 0.01))
    lens.model = getattr(rs.distortion, model)
    profile = SimpleNamespace(as_video_stream_profile=lambda: SimpleNamespace(get_intrinsics=lambda: lens))
    rows, columns = np.mgrid[:240, :320].astype("f4")
    sources, _ = _undistorted(SimpleNamespace(profile=profile), np.dstack([columns, rows, rows]))
    assert sources[30, 290, :2] == pytest.approx(rs.rs2_project_point_to_pixel(lens, [0.65, -0.45, 1]), abs=0.2)


def test_a_realsense_never_pairs_new_depth_with_old_colour(recording):
    with closing(RealSenseCamera(recording, (320, 240))) as camera:
        pipeline, (_, old), (depth, _), new = camera._pipeline, *(camera._new_frames() for _ in range(3))
        repeated = [(depth, old), (new[0], old), new]
        sets = (SimpleNamespace(get_depth_frame=lambda d=d: d, get_color_frame=lambda c=c: c) for d, c in repeated)
        camera._pipeline = SimpleNamespace(wait_for_frames=lambda _: next(sets), stop=pipeline.stop)
        assert camera.read().stamp < camera.read().stamp
        assert next(sets, None) is None


def test_a_realsense_says_when_its_recording_ends_or_its_serial_is_absent(recording, monkeypatch):
    monkeypatch.setattr("labhand.devices.cameras.realsense.PATIENCE_MS", 1000)
    with closing(RealSenseCamera(recording, (320, 240))) as camera, pytest.raises(DeviceError, match="has ended"):
        while True:
            camera.read()
    monkeypatch.setattr("labhand.devices.cameras.realsense.realsense_serials", lambda: ["0123"])
    with pytest.raises(DeviceError, match="no RealSense 0456 is plugged in; found: 0123"):
        RealSenseCamera(RealSenseDriver(type="realsense", serial="0456"), (640, 480))


def test_a_zed_gives_both_views_and_a_confidence_that_rises_with_trust(zed):
    zed_sdk.script[:] = [zed_sdk.ERROR_CODE.CORRUPTED_FRAME]
    before = time.time()
    shot = ZedCamera(zed, VGA).read()
    assert before <= shot.stamp + 2 / zed.fps + zed_sdk.LATENCY + 1e-6 <= time.time()
    assert (shot.rgb[5, 5].tolist(), shot.right[5, 5].tolist()) == ([200, 2, 0], [0, 2, 200])
    assert shot.depth[0, :4] == pytest.approx([0, 0, 0, 1.2])
    assert shot.confidence[:3, 0].tolist() == [0, 0, 1]
    assert shot.intrinsics == Intrinsics(672, 376, 262, 263, 339, 186)


def test_a_zed_plays_an_svo_file_to_its_end(zed):
    camera = ZedCamera(ZedDriver(type="zed", recording="take.svo2"), (1280, 720))
    assert [camera.read().depth.shape for _ in range(2)] == [(376, 672)] * 2
    with pytest.raises(DeviceError, match="has ended"):
        camera.read()


def test_a_zed_names_what_is_wrong(zed):
    for changes, size, message in (
        ({"serial": 7}, VGA, f"CAMERA_NOT_DETECTED; found: {zed_sdk.SERIAL}"),
        ({}, (640, 480), "no 640×480 mode"),
        ({"depth_mode": "NEURAL_LIGHT"}, VGA, "no depth_mode NEURAL_LIGHT"),
    ):
        with pytest.raises(DeviceError, match=message):
            ZedCamera(zed.model_copy(update=changes), size)
    zed_sdk.script[:] = [zed_sdk.ERROR_CODE.CAMERA_REBOOTING]
    with pytest.raises(DeviceError, match="CAMERA_REBOOTING"):
        ZedCamera(zed, VGA).read()


@pytest.mark.parametrize("driver", SDKS)
def test_a_missing_sdk_is_named_with_its_remedy(driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyzed", SimpleNamespace())
    monkeypatch.setitem(sys.modules, SDKS[driver][0], None)
    with pytest.raises(InputError, match="Stereolabs.*unrelated" if driver == "zed" else f"labhand install {driver}"):
        import_sdk(driver)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"depth": "/x/dept"}, "/x/dept has no publisher"),
        ({"age": 1e9}, "use_sim_time"),
        ({"colour_frame": "other"}, "aligned depth"),
    ],
)
def test_a_ros_camera_that_cannot_be_used_says_why(changes, message, monkeypatch):
    pytest.importorskip("labhand_ros")
    monkeypatch.setattr("labhand.nodes.devices.foreign_camera.FRAME_PATIENCE", 0.3 if "depth" in changes else 10)
    with ros_camera(**changes) as camera, pytest.raises(DeviceError, match=message):
        camera.first()


def test_a_failed_camera_is_flagged_and_comes_back_in_a_new_process(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "RESTART_AFTER", 0.1)
    orders, processes = tmp_path / "orders", set()
    orders.write_text("work")
    with closing(watch.IsolatedCamera(FailingCamera, {"orders": str(orders)}, 30, 0.2)) as camera:
        processes.add(camera.first().depth[0, 0])
        for failure in ("unplug", "hang", "crash"):
            orders.write_text(failure)
            until(lambda: camera.poll(0.01) is None and camera.fault, 10)
            time.sleep(0.05)
            orders.write_text("work")
            shot = until(lambda: (shot := camera.poll(0.01)) and shot.depth[0, 0] not in processes and shot, 30)
            processes.add(shot.depth[0, 0])
            assert not camera.fault
