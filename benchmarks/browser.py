"""A headless Chromium, driven over its DevTools socket on loopback."""

import base64
import io
import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
from PIL import Image
from support import until
from websockets.sync.client import connect

FLAGS = """--headless --no-sandbox --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --use-gl=angle --use-angle=swiftshader --enable-unsafe-swiftshader --no-proxy-server
--remote-debugging-port=0"""
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Page:
    def __init__(self, socket, url, size):
        self.socket, self.count, self.session = socket, 0, {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", **target, flatten=True)
        self.ask("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1, mobile=False)
        self.ask("Page.navigate", url=url)

    def ask(self, method, **parameters):
        self.count += 1
        self.socket.send(json.dumps({"id": self.count, "method": method, "params": parameters, **self.session}))
        while (reply := json.loads(self.socket.recv(200))).get("id") != self.count:
            pass
        return reply["result"]

    @property
    def text(self):
        return self.ask("Runtime.evaluate", expression="document.body?.innerText")["result"].get("value", "")

    def screenshot(self):
        """Without viser's notice that WebGL is in software."""
        self.ask("Runtime.evaluate", expression="document.querySelector('[class*=Notification-closeButton]')?.click()")
        data = base64.b64decode(self.ask("Page.captureScreenshot")["data"])
        return np.array(Image.open(io.BytesIO(data)).convert("RGB"))


@contextmanager
def browsing(url, folder, size=(1100, 700)):
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [CHROMIUM, *FLAGS.split(), only_loopback, f"--user-data-dir={folder}", "about:blank"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            file = folder / "DevToolsActivePort"
            port, path = until(lambda: file.exists() and len(words := file.read_text().split()) == 2 and words)
            with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None, ping_interval=None) as socket:
                yield Page(socket, url, size)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
