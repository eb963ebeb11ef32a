"""Small stand-ins for the reader's own files, under the names that the manual uses."""

import json
import random
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFont

import lmdecode
from tests.manual.markdown import ROOT

FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSerif.ttf"
LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]
PHRASES = (
    ("it was", "she saw", "we found", "he left"),
    ("the old", "a little", "my new", "the brave"),
    ("house", "letter", "knight", "garden", "mare"),
    ("today", "at home", "in the rain"),
)
TEXTS = ("books", "notes", "letters", "diary", "dev", "test", "candidates")


def write_inputs(folder):
    write_texts(folder)
    write_lines(folder)
    write_recordings(folder)
    write_scans(folder)


def sentences(count, seed):
    choose = random.Random(seed).choice
    return [" ".join(map(choose, PHRASES)) for _ in range(count)]


def write_rows(path, rows):
    path.write_text("".join(f"{row}\n" for row in rows), "utf-8")


def write_texts(folder):
    for name in TEXTS:
        write_rows(folder / f"{name}.txt", sentences(100, name))
    write_rows(folder / "names.txt", ["letter", "garden"])
    write_rows(folder / "words.vec", [word + " 0.1" * 16 for word in PHRASES[2]])
    labelled = [f"{text}\t{'wet' if 'rain' in text else 'dry'}" for text in sentences(40, "labelled")]
    write_rows(folder / "labelled.tsv", ["text\tlabel", *labelled])


def drawn(texts):
    image = Image.new("L", (40 + 14 * max(map(len, texts)), 16 + 40 * len(texts)), 255)
    for row, text in enumerate(texts):
        ImageDraw.Draw(image).text((12, 12 + 40 * row), text, 0, ImageFont.truetype(FONT, 24))
    return image


def emissions_of(text):
    """Each letter is fairly sure, and a blank follows it."""
    columns = [column for letter in text for column in (LABELS.index(letter), 0)]
    return 7 * np.eye(len(LABELS), dtype=np.float32)[columns]


def write_lines(folder):
    """Each manifest lists line images with their text, and has their emissions beside it."""
    (folder / "lines").mkdir()
    (folder / "fonts").mkdir()
    shutil.copy(FONT, folder / "fonts")
    (folder / "labels.json").write_text(json.dumps(LABELS))
    for name in ("train", "dev", "test"):
        texts = {f"{name}{number}": text for number, text in enumerate(sentences(10, name))}
        for key, text in texts.items():
            drawn([text]).save(folder / "lines" / f"{key}.png")
        rows = [f"{key}\tlines/{key}.png\t{text}" for key, text in texts.items()]
        write_rows(folder / f"{name}.tsv", ["id\tpath\ttext", *rows])
        np.savez(folder / f"{name}.npz", **{key: emissions_of(text) for key, text in texts.items()})


def write_recordings(folder):
    """The example's first words. A recording's format is told from its content, so all are WAV."""
    samples, rate = soundfile.read(ROOT / "examples" / "clip.flac", frames=16_000)
    (folder / "recordings").mkdir()
    for name in ("recordings/first.wav", "lecture.mp4"):
        soundfile.write(folder / name, samples, rate, format="WAV")
    soundfile.write(folder / "call.wav", np.stack([samples, samples[::-1]], axis=1), rate)


def write_scans(folder):
    """Two pages of short lines, their ALTO, a collection of them, and corrections that accept every line."""
    drawn(sentences(3, "scan")).save(folder / "scan.jpg")
    (folder / "scans").mkdir()
    for name in ("0001", "0002"):
        drawn([" ".join(text.split()[2:5]) for text in sentences(11, name)]).save(
            folder / f"scans/{name}.png"
        )
    collection = folder / "letters.collection"
    pages = lmdecode.transcribe(folder / "scans", output=collection, model="handwriting", lm="english")
    lmdecode.export(collection, output=folder / "pages", format="alto")
    common = {"format": "lmdecode-corrections", "version": 2, "accepted": True, "collection": collection.name}
    rows = [
        {
            "id": line.id,
            "document": page.id,
            "path": f"pages/{page.id}.xml",
            "line": line.id.partition("#")[2],
        }
        | {"read": line.text, "text": line.text.lower(), **common}
        for page in pages
        for line in page.segments
    ]
    write_rows(folder / "corrections.jsonl", map(json.dumps, rows))
