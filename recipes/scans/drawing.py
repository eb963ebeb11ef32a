"""Forms, tables and columns of prose, drawn at random with their text in reading order."""

import random
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import accumulate

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

FONTS = files("matplotlib") / "mpl-data/fonts/ttf"
LABELS = [
    "Surname",
    "Given names",
    "Date of birth",
    "Place of birth",
    "Occupation",
    "Permanent address",
    "Telephone",
    "Policy number",
    "Date of issue",
    "Issuing authority",
    "Name of the employer",
    "Amount claimed",
    "Account holder",
    "Reason for the request",
    "Country of residence",
    "Previous reference",
    "Next of kin",
    "Total paid to date",
]
NAMES = [
    "Alder",
    "Birch",
    "Cedar",
    "Harbour",
    "Meadow",
    "Quarry",
    "Northgate",
    "Orchard",
    "Willow",
    "Station",
    "Canal",
    "Market",
]
MARGIN = 50

Cell = Sequence[str]
"""Its lines."""


class Sheet:
    """A page that is written from the top down. Lengths are in pixels, and `em` is the size of the type."""

    def __init__(self, seed: str, font: str, sentences: Sequence[str]) -> None:
        self.chance = random.Random(seed)
        self.em = self.chance.randint(17, 24)
        self.font = ImageFont.truetype(str(FONTS / font), self.em)
        self.sentences = sentences
        self.image = Image.new("L", (3000, 3000), 255)
        self.draw = ImageDraw.Draw(self.image)
        self.y = float(MARGIN)
        self.text: list[str] = []

    def ems(self, low: float, high: float) -> float:
        return self.em * self.chance.uniform(low, high)

    def write(self, x: float, y: float, text: str, justified_to: float = 0) -> None:
        self.text.append(text)
        words = text.split()
        if not justified_to or len(words) < 3:
            self.draw.text((x, y), text, 20, self.font)
            return
        space = (justified_to - sum(map(self.font.getlength, words))) / (len(words) - 1)
        for word in words:
            self.draw.text((x, y), word, 20, self.font)
            x += self.font.getlength(word) + space

    def title(self) -> None:
        if self.chance.random() < 0.75:
            self.write(MARGIN + self.ems(0, 12), self.y, self.phrase(2, 4).upper())
            self.y += self.ems(2, 3)

    def phrase(self, fewest: int, most: int) -> str:
        words = self.chance.choice(self.sentences).split()[: self.chance.randint(fewest, most)]
        return " ".join(words).rstrip(",.;:")

    def amount(self) -> str:
        return f"{self.chance.uniform(1, 10 ** self.chance.randint(1, 5)):,.2f}"

    def value(self) -> str:
        number, name = self.chance.randint, self.chance.choice(NAMES)
        date = f"{number(10, 28)}/0{number(1, 9)}/{number(1950, 2025)}"
        code = f"{name[:2].upper()}-{number(1000, 9999)}-{number(100000, 999999)}"
        return self.chance.choice(
            [date, code, self.amount(), f"{number(1, 99)} {name} Road", self.phrase(2, 5)]
        )

    def labels(self, count: int) -> list[str]:
        colon = self.chance.choice([":", ""])
        return [label + colon for label in self.chance.sample(LABELS, count)]

    def wrapped(self, text: str, width: float) -> list[str]:
        lines: list[str] = []
        for word in text.split():
            if lines and self.font.getlength(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines

    def table(self, rows: Sequence[Sequence[Cell]], *, rules: str = "", slip: float = 0) -> None:
        """`slip` is how many ems the cells after the first may lie off their row, as typed entries do."""
        rules = rules or self.chance.choice(["none", "none", "rows", "grid", "shaded"])
        gap, leading = self.ems(1.5, 7), self.ems(1.15, 1.3)
        padding = (
            self.ems(0.6, 1.2) if any(len(cell) > 1 for row in rows for cell in row) else self.ems(0.1, 1.2)
        )
        padding += 2 * slip * self.em
        columns = [[line for cell in column for line in cell] for column in zip(*rows, strict=True)]
        widths = [max(map(self.font.getlength, column)) for column in columns]
        lefts = list(accumulate((width + gap for width in widths), initial=float(MARGIN)))
        figures = [all(line[-1].isdigit() for line in column[1:]) for column in columns]
        edges = [MARGIN - 10, *(left - gap / 2 for left in lefts[1:])]
        for number, row in enumerate(rows):
            top, bottom = self.y - padding / 2, self.y + leading * max(map(len, row)) + padding / 2
            if rules == "shaded" and number % 2:
                self.draw.rectangle((edges[0], top, edges[-1], bottom), 222)
            if rules in ("rows", "grid"):
                self.draw.line((edges[0], bottom, edges[-1], bottom), 70)
            for edge in edges if rules == "grid" else ():
                self.draw.line((edge, top, edge, bottom), 70)
            for place, cell in enumerate(row):
                y = self.y + (self.ems(-slip, slip) if place else 0)
                for down, line in enumerate(cell):
                    indent = widths[place] - self.font.getlength(line) if figures[place] else 0
                    self.write(lefts[place] + indent, y + down * leading, line)
            self.y = bottom + padding / 2
        self.y += self.ems(1.5, 3)

    def columns(
        self, columns: Sequence[Cell], gutter: float, leading: float, justified: bool = False
    ) -> None:
        width = max(self.font.getlength(line) for column in columns for line in column)
        for place, column in enumerate(columns):
            for down, line in enumerate(column):
                full = justified and self.font.getlength(line) > 0.8 * width
                self.write(MARGIN + place * (width + gutter), self.y + down * leading, line, full * width)
        self.y += leading * max(map(len, columns)) + self.ems(1.5, 3)

    def prose(self, count: int, gutter: float, leading: float) -> None:
        width, depth = self.ems(36, 44) / count, self.chance.randint(6, 11)
        paragraphs = (" ".join(self.chance.sample(self.sentences, 2)) for _ in range(20))
        lines = [line for paragraph in paragraphs for line in self.wrapped(paragraph, width)]
        columns = [lines[place * depth : (place + 1) * depth] for place in range(count)]
        self.columns(columns, gutter, leading, justified=self.chance.random() < 0.6)

    def scanned(self) -> Image.Image:
        """Cropped to its writing, a little askew, soft and grainy."""
        _, _, right, bottom = self.image.point(lambda shade: 255 - shade).getbbox() or (0, 0, 0, 0)
        page = self.image.crop((0, 0, max(right + MARGIN, 740), max(bottom + MARGIN, 740)))
        page = page.rotate(self.chance.uniform(-1, 1), Image.Resampling.BICUBIC, fillcolor=255)
        grain = np.random.default_rng(self.chance.getrandbits(32)).normal(-12, 3, page.size[::-1])
        soft = np.asarray(page.filter(ImageFilter.GaussianBlur(0.4)))
        return Image.fromarray((soft + grain).clip(0, 255).astype(np.uint8))


def form(sheet: Sheet, slip: float = 0) -> None:
    sheet.table(
        [[[label], [sheet.value()]] for label in sheet.labels(sheet.chance.randint(4, 10))], slip=slip
    )


def two_column_form(sheet: Sheet) -> None:
    labels = sheet.labels(12)
    pairs = zip(labels[::2], labels[1::2], strict=True)
    sheet.table([[[first], [sheet.value()], [second], [sheet.value()]] for first, second in pairs])


def receipt(sheet: Sheet) -> None:
    rows = [
        [[sheet.phrase(2, 4).upper()], [f"EUR {sheet.amount()}"]] for _ in range(sheet.chance.randint(4, 10))
    ]
    sheet.table(rows, rules="none")


def figures(sheet: Sheet) -> None:
    heads = [[label] for label in sheet.chance.sample(LABELS, 4)]
    rows = [[[sheet.phrase(2, 4)], [sheet.value()], [sheet.amount()], [sheet.amount()]] for _ in range(6)]
    sheet.table([heads, *rows])


def wide_cells(sheet: Sheet) -> None:
    count, case = sheet.chance.randint(2, 3), sheet.chance.choice([str, str, str.lower])
    sheet.table(
        [[[case(sheet.phrase(3, 6))] for _ in range(count)] for _ in range(sheet.chance.randint(4, 8))]
    )


def wrapped_cells(sheet: Sheet) -> None:
    width, count = sheet.ems(13, 18), sheet.chance.randint(1, 2)
    rows = [
        [[label], *(sheet.wrapped(sheet.phrase(4, 16), width) for _ in range(count)), [sheet.amount()]]
        for label in sheet.labels(4)
    ]
    first = sheet.chance.randint(0, 1)
    sheet.table([row[first : first + 3] for row in rows])


def invoice(sheet: Sheet) -> None:
    def address(heading: str) -> list[str]:
        firm, street, town = sheet.chance.sample(NAMES, 3)
        number = sheet.chance.randint
        return [
            heading,
            f"{firm} Trading Ltd",
            f"{number(1, 99)} {street} Road",
            f"{town} {number(1000, 9999)}",
        ]

    sheet.columns([address("Bill to:"), address("Ship to:")], sheet.ems(4, 14), sheet.ems(1.2, 1.5))
    rows = [[[sheet.phrase(3, 6)], [str(sheet.chance.randint(2, 40))], [sheet.amount()]] for _ in range(5)]
    sheet.table([[["Description"], ["Quantity"], ["Amount"]], *rows])


def verse(sheet: Sheet) -> None:
    poems = [
        [sheet.phrase(4, 7) + sheet.chance.choice(["", ",", ",", ";", "."]) for _ in range(8)] for _ in "ab"
    ]
    sheet.columns(poems, sheet.ems(2, 6), sheet.ems(1.2, 1.5))


def article(sheet: Sheet) -> None:
    sheet.prose(2, sheet.ems(1.5, 3), sheet.ems(1.15, 1.4))
    sheet.table([[[sheet.phrase(3, 6)], [sheet.value()]] for _ in range(4)])


BY_ROWS: dict[str, Callable[[Sheet], None]] = {
    "Forms": form,
    "Forms with entries off the line": lambda sheet: form(sheet, slip=0.5),
    "Two-column forms": two_column_form,
    "Receipts": receipt,
    "Tables of figures": figures,
    "Tables of wide cells": wide_cells,
    "Tables of wrapped cells": wrapped_cells,
    "Invoices with two addresses": invoice,
}
BY_COLUMNS: dict[str, Callable[[Sheet], None]] = {
    "Columns of prose": lambda sheet: sheet.prose(
        sheet.chance.randint(2, 3), sheet.ems(2, 5), sheet.ems(1.15, 2)
    ),
    "Columns one em apart": lambda sheet: sheet.prose(
        sheet.chance.randint(2, 3), sheet.em, sheet.ems(1.15, 1.4)
    ),
    "Columns of verse": verse,
    "Columns above a table": article,
}
