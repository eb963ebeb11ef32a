"""What a user is told when the hub's client, against a hub on this machine, gives no files."""

import errno
import hashlib
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from lmdecode import InputError
from lmdecode.storage.hub import model_files

COMMIT, FILES = "a" * 40, ["config.json", "vocab.json"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        status, code = self.server.answer
        body = {}
        if "/tree/" in self.path:
            body = [{"type": "file", "path": name, "size": 2, "oid": "b" * 40} for name in FILES]
        elif "/api/" in self.path:
            body = {"id": "owner/name", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
        content = json.dumps(body).encode()
        self.send_response(status)
        headers = {
            "X-Error-Code": code,
            "X-Repo-Commit": COMMIT,
            "ETag": hashlib.sha1(self.path.encode()).hexdigest(),
        }
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.answer = 200, ""
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        here = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        monkeypatch.setattr(
            "huggingface_hub.snapshot_download", partial(huggingface_hub.snapshot_download, **here)
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, "RepoNotFound"), "no such model on the hub; check the name"),
        ((404, "RevisionNotFound"), "no such revision"),
        ((503, ""), "answered with status 503; try again later"),
    ],
)
def test_the_hubs_answer_is_passed_on(server, answer, cause):
    server.answer = answer
    with pytest.raises(InputError, match=f"^owner/name: .*{cause}"):
        model_files("owner/name")


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").write_text("a file, since the superuser may write to any folder")
    with pytest.raises(InputError, match=r"cannot write to the model cache .*cache \(.*HF_HUB_CACHE"):
        model_files("owner/name")


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left"), RuntimeError(f"I/O error (os error {errno.ENOSPC})")]
)
def test_a_full_disk_is_named(monkeypatch, error):
    def fail(**_):
        raise error

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    with pytest.raises(InputError, match=r"cannot write to the model cache .* \(No space left"):
        model_files("owner/name")


def test_a_model_that_is_half_fetched_is_called_that(server, monkeypatch):
    folder = model_files("owner/name", ["config.json"])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert model_files("owner/name", ["config.json"]) == folder
    with pytest.raises(InputError, match=r"only part of the model is in the cache .* HF_HUB_OFFLINE is set"):
        model_files("owner/name")
    with pytest.raises(InputError, match=r"nor such a model in the cache .* HF_HUB_OFFLINE is set"):
        model_files("owner/other")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    assert sorted(path.name for path in model_files("owner/name").iterdir()) == FILES
