"""Servers on loopback, in a thread of the test's own process."""

import http.client
import io
import json
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import openai
import pytest
from PIL import Image, ImageDraw, ImageFont

from lmdecode import Recognizer, pretrained
from lmdecode.audio.reading import read_audio
from lmdecode.server.running import Server
from tests.report.conftest import browser  # noqa: F401
from tests.server.tones import RATE, Tones

LETTER = ["Dear Margaret,", "the harbour was frozen in January", "and no ship came from Bergen."]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def text(self):
        return self.content.decode()

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def message(self):
        return self.json["error"]["message"]


class Address:
    """The clients of a server that the test has started."""

    def __init__(self, url):
        self.url = url

    def client(self, key="none"):
        plain = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=plain)

    def connection(self):
        return http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)

    def ask(self, path, body=None, headers=None, method=None):
        with closing(self.connection()) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def post(self, path, name, content, headers=None, **fields):
        body, own = form(name, content, **fields)
        return self.ask(path, body, own | (headers or {}))


class Running(Address):
    def __init__(self, collection, options, settings):
        self.server = Server(collection, options, **settings)
        super().__init__(self.server.url)
        self._thread = threading.Thread(target=self.server.run)
        self._thread.start()

    def close(self):
        self.server.stop()
        self._thread.join(60)
        assert not self._thread.is_alive()
        self.server.close()


def form(name, content, kind="application/octet-stream", **fields):
    """The body and the headers of a multipart form."""
    parts = [f'name="{key}"\r\n\r\n{value}'.encode() for key, value in fields.items()]
    parts.append(f'name="file"; filename="{name}"\r\nContent-Type: {kind}\r\n\r\n'.encode() + content)
    body = b"".join(b"--=part=\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts)
    return body + b"--=part=--\r\n", {"Content-Type": 'multipart/form-data; boundary="=part="'}


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def network():
    tones = Tones()
    yield tones
    tones.may_go_on.set()


@pytest.fixture
def serve(network):
    """serve(collection, token=..., lm=...) starts a server, by default of tones and with no LM."""
    with ExitStack() as stack:

        def start(collection=None, **options):
            settings = {name: options.pop(name) for name in ("token", "wyoming", "port") if name in options}
            options = {"model": Recognizer(network, name="tones"), "lm": "none"} | options
            given = {name: value for name, value in options.items() if value is not None}
            return stack.enter_context(closing(Running(collection, given, settings)))

        yield start
        network.may_go_on.set()


@pytest.fixture(scope="session")
def speech():
    """A few seconds that voice activity detection takes for speech."""
    return read_audio(pretrained.CALIBRATION_SPEECH, RATE)


@pytest.fixture(scope="session")
def long_speech(speech):
    """Over two minutes, with pauses, so that it is read in several steps."""
    return np.resize(np.concatenate([speech, np.zeros(RATE, np.float32)]), 150 * RATE)


@pytest.fixture(scope="session")
def print_model():
    """PP-OCR. Finding the lines takes it a second, so it does that once for each picture."""
    model = Recognizer.load("rapidocr", segmenter="rapidocr", threads=1)
    cutting, known = model.network.cutting, {}

    def lines(image):
        if (key := image.tobytes()) not in known:
            known[key] = cutting.segmenter(image)
        return known[key]

    model.network = replace(model.network, cutting=replace(cutting, segmenter=lines))
    return model


def scan(lines=LETTER):
    image = Image.new("RGB", (640, 640), "#f4efe2")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 40 + 64 * number), line, "#222", ImageFont.load_default(30))
    return image


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def book(*pages):
    """A PDF with a page for each list of lines."""
    first, *others = map(scan, pages)
    return saved(first, "PDF", save_all=True, append_images=others, resolution=200)
