"""A client of the cloth competition's server."""

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import requests

from labhand.errors import InputError, LabhandError
from labhand.folders import numbered
from labhand.formats.cloth import COLOUR_FILE, NEEDED_FILES, START, new_episode

LARGEST_FILE_BYTES, LARGEST_REPLY_BYTES = 80_000_000, 10_000
WRITING_PATIENCE = 3.0
"""The server names an observation as soon as its folder exists, which is before all of its files do."""
_OBSERVATION_PATH = re.compile(rf"(?:\./)?(?:\w[\w.-]*/)*sample_(?P<id>\w[\w-]{{0,80}})/{START}", re.ASCII)


class ServerError(LabhandError):
    """The competition's server has gone, or does not follow the protocol."""


class CompetitionServer:
    def __init__(self, url: str, timeout: float) -> None:
        if not re.fullmatch(r"https?://[^/\s?#]+[^\s?#]*", url):
            raise InputError(f"{url!r} is not a server's address; it has the form http://HOST:5000")
        self._url, self._timeout, self._session = url.rstrip("/"), timeout, requests.Session()
        # The server is on the local network, where a proxy for the internet cannot reach it.
        self._session.trust_env = False

    def latest(self) -> tuple[str, str]:
        """The newest start observation's path on the server, and its sample's id."""
        status, body = self._ask("GET", "latest_observation_start_dir", LARGEST_REPLY_BYTES)
        if status != 200:
            raise ServerError(f"{self._url} names no observation (HTTP {status}); has the first trial begun?")
        path = body.decode(errors="replace").strip()
        if not (match := _OBSERVATION_PATH.fullmatch(path)):
            raise ServerError(f"{self._url} answers {path[:100]!r}, not a path that ends in sample_<id>/{START}")
        return path, match["id"]

    def download(self, path: str, sample_id: str, parent: Path) -> Path:
        """Fetch what selection needs into a new episode folder, and return the observation's folder in that."""
        with new_episode(parent, numbered(f"sample_{sample_id}")) as episode:
            (folder := episode / START).mkdir()
            for name in (*NEEDED_FILES, COLOUR_FILE):
                if (body := self._file(f"{path}/{name}", needed=name in NEEDED_FILES)) is not None:
                    (folder / name).write_bytes(body)
        return folder

    def upload(self, pose: Mapping[str, Any], name: str, team: str, sample_id: str) -> None:
        form = {"files": {"file": (name, json.dumps(pose))}, "data": {"team_name": team, "sample_id": sample_id}}
        status, body = self._ask("POST", "upload_grasp", LARGEST_REPLY_BYTES, **form)
        if status != 201:
            raise ServerError(f"{self._url} refused {name} (HTTP {status}): {body.decode(errors='replace')[:200]!r}")

    def _file(self, path: str, needed: bool) -> bytes | None:
        deadline = time.monotonic() + WRITING_PATIENCE * needed
        while (reply := self._ask("GET", path, LARGEST_FILE_BYTES))[0] == 404 and time.monotonic() < deadline:
            time.sleep(0.3)
        status, body = reply
        if status != 200 and needed:
            raise ServerError(f"{self._url} does not serve {path} (HTTP {status})")
        return body if status == 200 else None

    def _ask(self, method: str, path: str, largest: int, **form: Any) -> tuple[int, bytes]:
        url, body, deadline = f"{self._url}/{path}", bytearray(), time.monotonic() + 3 * self._timeout
        try:
            with self._session.request(
                method, url, timeout=self._timeout, stream=True, allow_redirects=False, **form
            ) as reply:
                for chunk in reply.iter_content(1 << 16):
                    body += chunk
                    if not reply.ok:
                        break
                    if len(body) > largest:
                        raise ServerError(f"{url} sends more than the limit of {largest:,} bytes")
                    if time.monotonic() > deadline:
                        raise requests.Timeout
        except requests.Timeout:
            raise ServerError(f"{url} did not answer in time; check the network, or raise --timeout") from None
        except requests.RequestException as error:
            raise ServerError(
                f"the server at {self._url} cannot be reached or has gone away ({type(error).__name__} on {path}); "
                "check its address, and that it is running"
            ) from None
        return reply.status_code, bytes(body)
