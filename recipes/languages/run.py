"""What the LM of a document's language gains, and what a wrong one, or any LM on codes, costs."""

import random
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from lmdecode import Decoder, Recognizer, Transcript, error_rate, pretrained
from recipes.languages import receipts
from recipes.panel.panel import Panel, by_document
from recipes.panel.samples import Sample, folder_of, write_sample

LANGUAGES = {"de": "PP-OCR, German", "cs": "PP-OCR, Czech", "da": "PP-OCR, Danish"}
OTHERS = ("english", "french", "de", "cs", "sk", "nb", "fr6")
RECEIPTS, CODES = 24, 90
MARKS = {"Punctuation": r"[,.?]", "Capitals": "[A-Z]", "Fillers": r"(?i)\bu[hm]\b", "Digits": r"\d"}


def cer(part: Sample, results: Sequence[Transcript]) -> float:
    return 100 * error_rate(part.references, [result.text for result in results], "cer")


def greedy(part: Sample) -> list[Transcript]:
    return list(map(Decoder(part.labels).greedy, part.emissions))


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*titles: str) -> None:
    print()
    row(*titles)
    row("---", *["--:"] * (len(titles) - 1))


def languages(panel: Panel) -> None:
    heading("CER", "Greedy", "Its language", "`auto`", "Fewer errors")
    gains = []
    for code, name in LANGUAGES.items():
        part = panel.sample(name)
        found = [by_document(panel.decoder(part, lm), part, context=True) for lm in (code, "auto")]
        before, named, automatic = map(partial(cer, part), [greedy(part), *found])
        gains.append(1 - automatic / before)
        row(name, before, named, automatic, f"{gains[-1]:.0%}")
    row("**Mean**", "", "", "", f"**{mean(gains):.0%}**")


def wrong(panel: Panel) -> None:
    heading("Change in errors", "LM", "Neither", "Fallback", "Fallback and weights for each document")
    for code, name in LANGUAGES.items():
        part = panel.sample(name)
        before = cer(part, greedy(part))
        for lm in (lm for lm in OTHERS if lm != code):
            decoder = panel.decoder(part, lm)
            found = [each.decode_batch(part.emissions) for each in (decoder.replace(fallback=False), decoder)]
            found.append(by_document(decoder, part, context=True))
            row(name, lm, *(f"{cer(part, results) / before - 1:+.0%}" for results in found))


def draw_receipts(work: Path) -> None:
    recognizer, chooser = Recognizer.load(pretrained.RAPIDOCR, threads=1), random.Random(0)

    def read(lines: list[str], worn: bool) -> list[tuple]:
        images = [receipts.drawn(line, chooser, worn) for line in lines]
        return list(zip(recognizer.emissions(images), lines, strict=True))

    pages = [read(lines, True) for lines in [receipts.receipt(chooser) for _ in range(RECEIPTS)]]
    write_sample(folder_of("PP-OCR, receipts", work), recognizer.labels, pages, latin=True)
    pages = [[line] for line in read([receipts.code(chooser) for _ in range(CODES)], False)]
    write_sample(folder_of("PP-OCR, codes", work), recognizer.labels, pages, latin=True)


def codes(panel: Panel) -> None:
    if not folder_of("PP-OCR, codes", panel.work).is_dir():
        draw_receipts(panel.work)
    heading(
        "Wrong lines with digits",
        "Of",
        "No LM",
        "`english`, no fallback",
        "`english`",
        "For each document",
        "`auto`",
    )
    for name in ("PP-OCR, receipts", "PP-OCR, codes"):
        part = panel.sample(name)
        english = panel.decoder(part, "english")
        decoders = Decoder(part.labels), english.replace(fallback=False), english
        found = [decoder.decode_batch(part.emissions) for decoder in decoders]
        found += [by_document(one, part, context=True) for one in (english, panel.decoder(part, "auto"))]
        places = [at for at, text in enumerate(part.references) if re.search(r"\d", text)]
        row(name, len(places), *(sum(one[at].text != part.references[at] for at in places) for one in found))


def marks(panel: Panel) -> None:
    part = panel.sample("Granite, calls")
    english = panel.decoder(part, "english")
    runs = {
        "Greedy": greedy(part),
        "No LM": Decoder(part.labels).decode_batch(part.emissions),
        "`english`, no fallback": english.replace(fallback=False).decode_batch(part.emissions),
        "`english`": english.decode_batch(part.emissions),
        "`auto`": by_document(panel.decoder(part, "auto"), part),
    }
    heading("Granite, calls", *MARKS)
    for name, results in runs.items():
        row(name, *(sum(len(re.findall(mark, one.text)) for one in results) for mark in MARKS.values()))


TABLES = {"languages": languages, "wrong": wrong, "codes": codes, "marks": marks}


def main() -> None:
    panel = Panel(__doc__, TABLES)
    for name in panel.groups:
        TABLES[name](panel)


if __name__ == "__main__":
    main()
