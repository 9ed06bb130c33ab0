"""benchmarks/bags.py also looks at each task's run in a real browser."""

import urllib.request
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from visualization_msgs.msg import Marker

from labhand.errors import InputError
from labhand.grasping.grasp import REFUSALS, Grasp
from labhand.jobs.job import make_job
from labhand.nodes.views import markers
from labhand.nodes.views.browser_scene import BrowserScene
from labhand.nodes.views.display_topics import GRASPS, WRENCH
from labhand.nodes.views.rviz_command import find_rviz, rviz_config
from labhand.nodes.wire import convert
from labhand.tasks.options import TASKS

EVERY_VERDICT = [Grasp(np.eye(4), 0.02, 0.04, 0.5, refusal=reason) for reason in ("", "", *REFUSALS)]


def test_each_refusal_has_a_colour_and_a_line_in_the_key():
    shown = markers.grasp_markers(EVERY_VERDICT)
    colours = {(m.color.r, m.color.g, m.color.b) for m in shown if m.type == Marker.LINE_LIST}
    assert len(colours) == len(REFUSALS) + 2
    assert {m.text for m in shown if m.text} == {f"{verdict}:1" for verdict in ("best", "usable", *REFUSALS)}


def test_the_force_is_drawn_from_the_tcp():
    _, force = markers.wrench_markers("arm", np.array([0.5, 0, 0.2]), np.array([0, 0, 20.0]), np.zeros(3))
    np.testing.assert_allclose([convert.from_xyz(point) for point in force.points], [(0.5, 0, 0.2), (0.5, 0, 0.3)])


@pytest.mark.parametrize("task", TASKS)
def test_rviz_looks_down_at_the_table(task):
    job = make_job(task, {})
    view = yaml.safe_load(rviz_config(job))["Visualization Manager"]["Views"]["Current"]
    table = job.model.cell.fixtures["table"]
    offset = np.array([view["Focal Point"][axis] for axis in "XY"]) - table.pose.xyz[:2]
    assert (np.abs(offset) < np.array(table.size[:2]) / 2).all() and view["Pitch"] > 0


def test_without_rviz_the_browser_is_suggested(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="view:=true"):
        find_rviz()


def test_the_browser_is_served_on_loopback_and_markers_replace_each_other():
    job = make_job("bin_picking", {})
    with closing(BrowserScene(job.model, "Test", job.viewpoint)) as scene:
        port = f":{int(scene.url.rpartition(':')[2]):04X}"
        sockets = [
            line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()
        ]
        assert [row[1] for row in sockets if row[1].endswith(port) and row[3] == "0A"] == [f"0100007F{port}"]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(scene.url) as page:
            assert page.status == 200
        scene.show_markers(WRENCH, markers.replacing(markers.wrench_markers("arm", *np.eye(3))))
        for grasps, expected in ((EVERY_VERDICT, len(REFUSALS) + 2), (EVERY_VERDICT[:1], 1)):
            scene.show_markers(GRASPS, markers.replacing(markers.grasp_markers(grasps)))
            names = [f"/{GRASPS}/{verdict}-0" for verdict in markers.GRASP_COLOURS]
            assert sum(scene._scene.get_handle_by_name(name) is not None for name in names) == expected
