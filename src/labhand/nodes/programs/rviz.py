"""Opens RViz on the graph. Closing its window does not end the run."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

from labhand.devices.protocols import DeviceError
from labhand.nodes.launching.children import Child
from labhand.nodes.runtime.host import Host
from labhand.nodes.views.rviz_command import find_rviz, rviz_config


def run(host: Host) -> None:
    node, options = host.node, host.job.options
    remaps = {"__node": "rviz2", "__ns": node.get_namespace()}
    remaps |= {topic: node.resolve_topic_name(topic) for topic in ("/tf", "/tf_static", "/clock")}
    arguments = [word for old, new in remaps.items() for word in ("-r", f"{old}:={new}")]
    arguments += ["-p", f"use_sim_time:={str(options.backend != 'real' and not options.bag).lower()}"]
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        config = Path(scratch) / f"{host.job.name}.rviz"
        config.write_text(rviz_config(host.job), "utf-8")
        command = [find_rviz(), "-d", str(config), "--ros-args", *arguments]
        with closing(Child("RViz", command, os.environ, Path(scratch) / "log")) as rviz:
            try:
                while True:
                    time.sleep(0.2)
                    rviz.require_alive()
            except DeviceError as ending:
                node.get_logger().warning(f"{ending}\nThe run goes on. On a computer with no display, use view:=true")
    host.work_forever()
