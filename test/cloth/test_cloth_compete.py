"""`labhand cloth compete`, against a server on loopback that speaks the competition's protocol."""

import email
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from labhand.formats import cloth_server

SAMPLE = "2024-05-14_09-26-45-537535"
PATH = f"static/data/evaluation_icra_2024/sample_{SAMPLE}/observation_start"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        folder, _, name = self.path[1:].rpartition("/")
        if name == "latest_observation_start_dir":
            if self.server.latest:
                self.reply(200, self.server.latest.pop(0).encode())
        elif folder.endswith("/observation_start") and name in self.server.files:
            self.reply(200, self.server.files[name], cut=name == self.server.cut_at)
        else:
            self.reply(404, b"not found")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        parts = {part.get_param("name", header="content-disposition"): part for part in message.get_payload()}
        if self.path != "/upload_grasp" or not parts["file"].get_filename().endswith(".json") or self.server.refuses:
            self.reply(400, b'{"error": "Invalid file type"}')
            return
        self.server.uploads.append({name: part.get_payload() for name, part in parts.items()})
        self.reply(201, b'{"message": "ok"}')

    def reply(self, status, body, cut=False):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(trial, monkeypatch):
    """It gives each answer in `latest` once, and after those it hangs up."""
    monkeypatch.setattr(cloth_server, "WRITING_PATIENCE", 0.0)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {path.name: path.read_bytes() for path in (trial[2] / "observation_start").iterdir()}
        server.latest, server.uploads, server.cut_at, server.refuses = [PATH], [], None, False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_ranked_grasps_go_up_best_first_and_nothing_is_overwritten(server, tmp_path, cloth_command):
    del server.files["image_left.png"]
    (tmp_path / f"sample_{SAMPLE}").mkdir()
    status, out, _ = cloth_command("compete", server.url, "--team", "lab", "--out", tmp_path, "--count", 3, "--json")
    grasps = json.loads(out)["grasps"]
    assert status == 0 and grasps[0]["score"] >= grasps[1]["score"] >= grasps[2]["score"]
    for upload, grasp in zip(server.uploads, grasps, strict=True):
        assert (upload["team_name"], upload["sample_id"]) == ("lab", SAMPLE)
        assert json.loads(upload["file"]) == {key: value for key, value in grasp.items() if key != "score"}
    assert (tmp_path / f"sample_{SAMPLE}-2" / "observation_start" / "depth_map.tiff").is_file()


def test_following_answers_each_observation_once_until_the_server_goes(server, tmp_path, cloth_command):
    server.latest = [PATH, PATH, PATH.replace(SAMPLE, "next")]
    status, _, error = cloth_command("compete", server.url, "--out", tmp_path, "--count", 1, "--follow")
    assert [upload["sample_id"] for upload in server.uploads] == [SAMPLE, "next"]
    assert status == 1 and "has gone away" in error


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"cut_at": "depth_map.tiff"}, "has gone away"),
        ({"files": {}}, "does not serve"),
        ({"latest": ["../../sample_x/observation_start"]}, "not a path"),
        ({"latest": ["data/sample_../../x/observation_start"]}, "not a path"),
        ({"latest": ["<html>" * 10_000]}, "more than the limit"),
    ],
)
def test_a_faulty_server_is_named_and_leaves_no_file(server, tmp_path, cloth_command, fault, message):
    vars(server).update(fault)
    status, out, error = cloth_command("compete", server.url, "--out", tmp_path / "a" / "b")
    assert (status, out) == (1, "") and message in error
    assert not [path for path in tmp_path.rglob("*") if path.name not in "ab"]


def test_a_refused_upload_a_silent_server_and_a_bad_address_are_named(server, tmp_path, cloth_command):
    server.refuses = True
    assert "Invalid file type" in cloth_command("compete", server.url, "--out", tmp_path)[2]
    server.shutdown()
    assert "did not answer in time" in cloth_command("compete", server.url, "--timeout", 0.1)[2]
    assert "http://HOST:5000" in cloth_command("compete", server.url.removeprefix("http://"))[2]
