"""Corpora that a tiny network learns in seconds: printed letters, and a tone for each letter."""

import random

import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFont

LETTERS = "aeht"
RATE = 16000


def random_texts(count, seed, letters=LETTERS):
    chance = random.Random(seed)

    def word():
        return "".join(chance.sample(letters, chance.randint(3, 4)))

    return [" ".join(word() for _ in range(chance.randint(1, 3))) for _ in range(count)]


def draw(text, size=24):
    font = ImageFont.load_default(size)
    image = Image.new("L", (round(font.getlength(text)) + size // 2, size * 4 // 3), 255)
    ImageDraw.Draw(image).text((size // 4, 0), text, 0, font)
    return image


def play(text):
    time = np.arange(RATE // 8) / RATE
    pitches = [0 if letter == " " else 300 * 2.3 ** LETTERS.index(letter) for letter in f" {text} "]
    return np.concatenate(
        [0.3 * np.hanning(len(time)) * np.sin(2 * np.pi * pitch * time) for pitch in pitches]
    )


def write_corpus(manifest, texts, kind="image"):
    manifest.parent.mkdir(parents=True, exist_ok=True)
    rows = ["path\ttext"]
    for index, text in enumerate(texts):
        name = f"{manifest.stem}{index}.{'png' if kind == 'image' else 'wav'}"
        if kind == "image":
            draw(text).save(manifest.parent / name)
        else:
            soundfile.write(manifest.parent / name, play(text), RATE)
        rows.append(f"{name}\t{text}")
    manifest.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return manifest


def greedy(model, signals):
    paths = [emissions.argmax(axis=1) for emissions in model.emissions(signals)]
    return ["".join(model.labels[c] for c in path[np.diff(path, prepend=-1) != 0]).strip() for path in paths]
