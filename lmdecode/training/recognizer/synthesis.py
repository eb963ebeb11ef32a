"""Synthetic handwriting: lines of a user's text, drawn in a user's fonts, as extra training data."""

import logging
import random
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath, atomic_folder, read_lines, write_text

with needs_extra("models", "Drawing synthetic lines"):
    from fontTools.ttLib import TTFont
    from PIL import Image, ImageDraw, ImageFont, ImageOps

logger = logging.getLogger(__name__)

MANIFEST = "synthetic.tsv"
FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
HEIGHT = 64
LINE_LENGTHS = (20, 60)
"""Characters."""
MAX_LINES = 10_000_000


class Font:
    def __init__(self, path: Path) -> None:
        # Its remarks on harmless quirks of a font's tables mean nothing to a user.
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        try:
            with TTFont(path, fontNumber=0, lazy=True) as file:
                mapped = [chr(code) for code in file.getBestCmap() or ()]
            self.face = ImageFont.truetype(path, 100)
        except Exception as error:  # fontTools has no one error for a damaged table.
            raise InputError(f"{path}: not a TrueType or OpenType font ({error})") from error
        self.path = path
        self.mapped = set(mapped)
        self.drawn = {" ": True}
        # Fonts of one nominal size differ threefold in how large they write.
        _, top, _, bottom = self.face.getbbox("Thdgpy")
        self.size = round(100 * HEIGHT / max(50, bottom - top))

    def has(self, text: str) -> bool:
        """Whether every character has a glyph with ink; some fonts map what they lack to empty ones."""
        for character in set(text) - self.drawn.keys():
            self.drawn[character] = character in self.mapped and bool(self.face.getmask(character).getbbox())
        return all(self.drawn[character] for character in text)


@lru_cache(maxsize=256)
def _face(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def render_line(text: str, font: Font, chance: random.Random) -> Image.Image:
    """Dark writing on white, HEIGHT pixels high, whose words differ in size, spacing and level."""
    gap, outline = chance.uniform(0.2, 0.6) * HEIGHT, chance.choice([0, 0, 0, 1])
    words, x = [], float(HEIGHT)
    for word in text.split():
        face = _face(font.path, round(font.size * chance.choice([0.92, 1, 1, 1.08])))
        words.append((word, face, x))
        x += face.getlength(word) + gap * chance.uniform(0.7, 1.3)
    canvas = Image.new("L", (round(x) + HEIGHT, 3 * HEIGHT))
    draw = ImageDraw.Draw(canvas)
    for word, face, x in words:
        level = HEIGHT * (2 + chance.gauss(0, 0.02))
        draw.text((x, level), word, chance.randint(200, 255), face, anchor="ls", stroke_width=outline)
    left, top, right, bottom = canvas.getbbox() or (0, 0, *canvas.size)
    line = canvas.crop((left - 8, top - 3, right + 8, bottom + 3))
    # Fonts are narrower than most hands.
    width = max(line.width * HEIGHT / line.height * chance.uniform(0.9, 1.3), 0.25 * HEIGHT * len(text))
    return ImageOps.invert(line.resize((round(width), HEIGHT), Image.Resampling.BILINEAR))


def _find_fonts(sources: Sequence[StrPath]) -> list[Font]:
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise InputError(f"{source}: no such font file or folder")
        found = [path for path in sorted(source.rglob("*")) if path.suffix.lower() in FONT_SUFFIXES]
        if source.is_dir() and not found:
            raise InputError(f"{source}: holds no .ttf or .otf font")
        paths += found or [source]
    return [Font(path) for path in dict.fromkeys(paths)]


def _wrap(texts: Sequence[StrPath], chance: random.Random) -> Iterator[str]:
    for path in texts:
        for paragraph in read_lines(path):
            line, length = "", chance.randint(*LINE_LENGTHS)
            for word in unicodedata.normalize("NFC", paragraph).split():
                # A script without spaces has words as long as its paragraphs.
                for start in range(0, len(word), LINE_LENGTHS[1]):
                    piece = word[start : start + LINE_LENGTHS[1]]
                    if line and len(line) + len(piece) >= length:
                        yield line
                        line, length = "", chance.randint(*LINE_LENGTHS)
                    line = f"{line} {piece}".lstrip()
            if line:
                yield line


def synthesize(
    texts: Sequence[StrPath],
    fonts: Sequence[StrPath],
    output: StrPath,
    *,
    lines: int = 10_000,
    seed: int = 0,
    on_progress: Callable[[float, str], None] | None = None,
) -> Path:
    """Draw `lines` random lines of the text files into the folder `output`, and return their manifest.

    `fonts` are files, or folders to search. A line is drawn only in a font that has all its characters.
    """
    if not 0 < lines <= MAX_LINES:
        raise InputError(f"lines must be from 1 to {MAX_LINES:,}, not {lines}")
    chance = random.Random(seed)
    faces = _find_fonts(fonts)
    candidates = list(_wrap(texts, chance))
    usable = [text for text in candidates if any(font.has(text) for font in faces)]
    names = ", ".join(map(str, texts))
    if not candidates:
        raise InputError(f"{names}: no text to draw")
    if not usable:
        raise InputError(f"{names}: no font has all the characters of any line, such as {candidates[0]!r}")
    if len(usable) < len(candidates):
        logger.info(
            "left out %d of %d lines whose characters no font has",
            len(candidates) - len(usable),
            len(candidates),
        )
    chance.shuffle(usable)
    rows = ["path\ttext"]
    with atomic_folder(output, MANIFEST) as folder:
        (folder / "lines").mkdir()
        for index in range(lines):
            text, name = usable[index % len(usable)], f"lines/{index:06d}.png"
            font = chance.choice([font for font in faces if font.has(text)])
            render_line(text, font, chance).save(folder / name, compress_level=1)
            rows.append(f"{name}\t{text}")
            if on_progress:
                on_progress((index + 1) / lines, "drawing lines")
        write_text(folder / MANIFEST, "\n".join(rows) + "\n")
    return Path(output) / MANIFEST
