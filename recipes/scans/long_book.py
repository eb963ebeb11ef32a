"""The memory of a run on a long PDF, which is killed on the way and resumed."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pypdfium2
from PIL import Image, ImageDraw, ImageFont

from recipes.scans.common import DETECTOR, RECOGNIZER


def book(path: Path, count: int) -> Path:
    """Long and low pages, which the detector does not enlarge much, with two words on each."""
    pages = [Image.new("L", (2000, 96), 255) for _ in range(count)]
    for number, page in enumerate(pages, 1):
        ImageDraw.Draw(page).text((40, 30), f"page {number}", 0, ImageFont.load_default(28))
    pages[0].save(path, save_all=True, append_images=pages[1:])
    return path


def start(source: Path, *flags: str) -> subprocess.Popen[bytes]:
    models = ["--model", RECOGNIZER, "--segmenter", DETECTOR, "--lm", "french", "--threads", "1"]
    output = ["-o", source.with_suffix(".out.pdf")]
    return subprocess.Popen(
        [sys.executable, "-m", "lmdecode", "transcribe", source, *models, *output, *flags]
    )


def peak_megabytes(run: subprocess.Popen[bytes]) -> int:
    return os.wait4(run.pid, 0)[2].ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200)
    count = parser.parse_args().pages
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"16 pages: {peak_megabytes(start(book(folder / 'short.pdf', 16)))} MB")
        run = start(source := book(folder / "long.pdf", count))
        while run.poll() is None and len(list(folder.glob(".*long*/*"))) < count // 8:
            time.sleep(0.1)
        run.kill()
        run.wait()
        print(f"killed with {len(list(folder.glob('.*long*/*')))} pages done")
        print(f"resumed to {count} pages: {peak_megabytes(start(source, '--resume'))} MB")
        with pypdfium2.PdfDocument(source.with_suffix(".out.pdf")) as result:
            texts = [page.get_textpage().get_text_bounded() for page in result]
        right = sum(text == f"page {number}" for number, text in enumerate(texts, 1))
        print(f"{right} of {len(texts)} pages of the searchable PDF hold their own text")


if __name__ == "__main__":
    main()
