"""Scans with no flags, against a local hub that serves RapidOCR's copies in PaddlePaddle's layout."""

import hashlib
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import onnxruntime
import pytest
import yaml
from PIL import Image

from lmdecode import Recognizer, pretrained

LINES = ["The first line", "and a second", "then one more", "to end with"]
COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        files = next((files for name, files in self.server.models.items() if name in self.path), None)
        if files is None:
            content = b"{}"
        elif "/tree/" in self.path:
            rows = [{"type": "file", "path": n, "size": len(b), "oid": "b" * 40} for n, b in files.items()]
            content = json.dumps(rows).encode()
        elif "/api/" in self.path:
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": "owner/name", "sha": COMMIT, "siblings": siblings}).encode()
        else:
            content = files[self.path.rpartition("/")[2]]
        self.send_response(403 if files is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def published(rec, det):
    """PaddlePaddle's recogniser lists its labels in inference.yml, and not in the model's metadata."""
    characters = onnxruntime.InferenceSession(rec).get_modelmeta().custom_metadata_map["character"]
    settings = {"PostProcess": {"character_dict": characters.removesuffix("\n").split("\n")}}
    listed = yaml.dump(settings, Dumper=yaml.CSafeDumper, allow_unicode=True).encode()
    bare = rec.read_bytes().replace(b"character", b"forgotten")
    return {
        pretrained.PRINT: {"inference.onnx": bare, "inference.yml": listed, "README.md": b""},
        pretrained.DETECTOR: {"inference.onnx": det.read_bytes(), "inference.yml": b"Global: {}"},
    }


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """It refuses every model until it is given some."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.models, server.asked = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        here = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        monkeypatch.setattr(
            "huggingface_hub.snapshot_download", partial(huggingface_hub.snapshot_download, **here)
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.fixture
def scans(printed, tmp_path):
    """A folder with a page, a PDF and the image of one line."""
    (folder := tmp_path / "scans").mkdir()
    printed(LINES).save(folder / "page.png")
    printed(LINES[:1]).save(folder / "book.pdf", resolution=300)
    printed(LINES[1:2]).crop((10, 18, 180, 56)).save(folder / "line.png")
    return folder


def test_pages_pdf_and_lines_in_one_folder_need_no_flags(cli, hub, published, scans):
    hub.models = published
    outcome = cli("transcribe", scans, "--format", "tsv", "--threads", 1)
    assert outcome.status == 0
    rows = dict(row.split("\t")[:2] for row in outcome.out.splitlines()[1:])
    page = {f"page#line_{number}": text for number, text in enumerate(LINES, 1)}
    assert rows == {"book/0001#line_1": LINES[0], "line": LINES[1], **page}


def test_when_the_hub_fails_the_error_gives_the_flag(cli, hub, scans):
    outcome = cli("transcribe", scans / "page.png")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "status 403" in outcome.err
    assert "--segmenter rapidocr" in outcome.err


def test_without_the_detector_the_lines_of_a_folder_are_still_read(cli, hub, scans):
    outcome = cli("transcribe", scans, "--model", "rapidocr", "--threads", 1)
    assert (outcome.status, outcome.out) == (2, f"line\t{LINES[1]}\n")
    assert "page.png: a whole page needs the text detector" in outcome.err


def test_a_sheet_is_a_page_however_little_it_shows(hub, published, printed):
    hub.models = published
    (sheet := Image.new("RGB", (600, 700), "white")).paste(printed(LINES[:1]))
    [page] = Recognizer.load("rapidocr", threads=1).results(sheet)
    assert (page.text, page.has_lines) == (LINES[0], True)


def test_a_line_image_asks_nothing_of_the_hub(cli, hub, scans):
    assert cli("transcribe", scans / "line.png", "--greedy").status == 0
    assert hub.asked == []


def test_a_page_with_its_lines_is_read_without_the_hub(cli, hub, scans, tmp_path):
    flags = ("--greedy", "--threads", 1)
    cli("transcribe", scans / "page.png", "--segmenter", "rapidocr", "-o", tmp_path / "page.xml", *flags)
    outcome = cli("transcribe", tmp_path / "page.xml", *flags)
    assert (outcome.status, len(outcome.out.splitlines())) == (0, len(LINES))
    assert "handwriting model alone" in outcome.err


def test_without_torch_rapidocr_reads_a_scan_and_nothing_asks_for_torch(scans):
    program = "import sys; sys.modules['torch'] = None; from lmdecode.cli.app import main; main()"
    command = [sys.executable, "-c", program, "transcribe", scans / "page.png", "--segmenter", "rapidocr"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == LINES
    assert not any(word in done.stderr for word in ("torch", "[models]"))
