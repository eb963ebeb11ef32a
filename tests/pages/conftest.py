"""The models that come in RapidOCR's wheel, and small printed pages for them."""

import os
from importlib.resources import files
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

from lmdecode import Recognizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODELS = Path(str(files("rapidocr") / "models"))


@pytest.fixture(scope="session")
def rec():
    return max(MODELS.glob("*_rec_*.onnx"))


@pytest.fixture(scope="session")
def det():
    return max(MODELS.glob("*_det_*.onnx"))


@pytest.fixture(scope="session")
def reader(rec, det):
    return Recognizer.load(rec, segmenter=det, threads=1)


@pytest.fixture(autouse=True)
def small_pages_stay_small(monkeypatch):
    monkeypatch.setattr("lmdecode.pages.layout.detector.MIN_SIDE", 32)


@pytest.fixture(scope="session")
def printed():
    """printed(*columns) is a page with those lists of lines side by side."""

    def page(*columns, paper="white", ink="black"):
        image = Image.new("RGB", (30 + 230 * len(columns), 50 + 36 * max(map(len, columns))), paper)
        for across, lines in enumerate(columns):
            for down, line in enumerate(lines):
                ImageDraw.Draw(image).text(
                    (20 + 230 * across, 24 + 36 * down), line, ink, ImageFont.load_default(22)
                )
        return image

    return page
