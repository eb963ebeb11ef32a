"""What text a page has already: which of it is seen, and which is hidden, as earlier OCR is."""

import ctypes
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pypdfium2 import PdfObject, PdfPage, raw
from rapidfuzz.distance import LCSseq

from lmdecode.pages.pdf.layer import Placed
from lmdecode.pages.pdf.rendering import drawn_objects, is_invisible_text

_SIDE = 1600
"""The pixels along a page when it is drawn to see what shows."""
_INK = 60
"""The least difference of grey, out of 255, between writing and its paper."""
_MARGIN = 2
"""Pixels around a box that count with it. The box of a font without shapes is only its baseline."""
_SLACK = 0.25
"""How far a character's middle may lie outside its word's rectangle, in heights of the word."""
_LARGEST = 3
"""A character of more than this many heights of a word is a watermark across it, not one of its letters."""
_ALIKE = 0.6
"""The share of a word's letters that the page must have in its place, in order, to have that word."""
_NO_TEXT = ("Cc", "Co", "Cn")
"""Unicode's categories for control codes, private use and what is unassigned."""


@dataclass
class Text:
    """What one operator shows."""

    drawn: PdfObject
    box: np.ndarray
    hidden: bool
    under_image: bool = False


class ExistingText:
    """The text of a page, which this leaves unfit to be drawn."""

    def __init__(self, page: PdfPage) -> None:
        self._page = page
        self.texts: list[Text] = []
        """In the order of drawing."""
        images, texts_before = [], []
        for drawn, matrix in drawn_objects(page):
            if drawn.type == raw.FPDF_PAGEOBJ_TEXT:
                box = np.array(matrix.on_rect(*drawn.get_bounds()))
                self.texts.append(Text(drawn, box, is_invisible_text(drawn) or _is_clear(drawn)))
            elif drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
                images.append(matrix.on_rect(*drawn.get_bounds()))
                texts_before.append(len(self.texts))
        self._images = np.reshape(images, (-1, 4))
        under: list[Text] = []
        over: list[Text] = []
        for index, text in enumerate(self.texts):
            touched = _touching(self._images, text.box)
            if not text.hidden and touched.any():
                text.under_image = bool((np.array(texts_before)[touched] > index).any())
                (under if text.under_image else over).append(text)
        # One group at a time, so that a stamp is not taken for the hidden words beneath it.
        self._find_hidden(under)
        self._find_hidden(over)
        self._read_characters()

    def lacks(self, runs: Sequence[Placed]) -> list[Placed]:
        """The words that the page does not show as text of its own, each with the space after it."""
        lacking, wanted = [], False
        for run in runs:
            if not run.text.isspace():
                wanted = not self._has(run)
            if wanted:
                lacking.append(run)
        return lacking

    def outdated(self, runs: Sequence[Placed]) -> list[bool]:
        """For each text, whether it is hidden and `runs` take its place.

        Earlier OCR of writing that has not been read now is worth keeping. That of blank paper is not.
        """
        boxes = np.reshape([run.box for run in runs], (-1, 4))
        return [
            text.hidden and (bool(_touching(boxes, text.box).any()) or self._is_stray(text))
            for text in self.texts
        ]

    def _is_stray(self, text: Text) -> bool:
        # Other text that draws nothing here may be in a font that only this machine lacks.
        meant_hidden = text.under_image or is_invisible_text(text.drawn) or _is_clear(text.drawn)
        return meant_hidden and bool(_touching(self._images, text.box).any()) and not self._has_ink(text.box)

    def _has(self, run: Placed) -> bool:
        height, length = np.hypot(*run.up), np.hypot(*run.along)
        along, up = np.linalg.solve(np.transpose([run.along, run.up]), (self._middles - run.corner).T)
        inside = (abs(along - 0.5) < 0.5 + _SLACK * height / length) & (abs(up - 0.5) < 0.5 + _SLACK)
        near = sorted(np.flatnonzero(inside & (self._sizes < _LARGEST * height)), key=along.__getitem__)
        word, there = _folded(run.text), _folded("".join(self._characters[index] for index in near))
        if LCSseq.similarity(word, there) >= _ALIKE * len(word):
            return True
        # The page's own text was misread, unless it cannot be searched or is printed over other writing.
        searchable = any(self._mapped[index] for index in near)
        return searchable and not (_touching(self._images, run.box).any() and self._has_ink(run.box))

    def _read_characters(self) -> None:
        _show([text for text in self.texts if text.hidden], False)
        self._characters, self._mapped, boxes = [], [], []
        page = self._page.get_textpage()
        for index in range(page.count_chars()):
            character = chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF))
            if character.isspace():
                continue
            guessed = raw.FPDFText_HasUnicodeMapError(page, index) or character == "\ufffd"
            if raw.FPDFText_IsHyphen(page, index):
                character = "-"
            self._characters.append(character)
            self._mapped.append(not guessed and unicodedata.category(character) not in _NO_TEXT)
            boxes.append(page.get_charbox(index))
        page.close()
        low, high = np.reshape(boxes, (-1, 2, 2)).swapaxes(0, 1)
        self._middles, self._sizes = (low + high) / 2, (high - low).max(axis=1)

    def _find_hidden(self, texts: Sequence[Text]) -> None:
        """Mark those without which the page looks the same."""
        if not texts:
            return
        whole = self._drawing()
        _show(texts, False)
        changed = self._drawing() != whole
        _show(texts, True)
        for text in texts:
            part = self._within(changed, text.box)
            # From mode 4 on, text clips what is drawn after it.
            clips = raw.FPDFTextObj_GetTextRenderMode(text.drawn) >= raw.FPDF_TEXTRENDERMODE_FILL_CLIP
            text.hidden = part.size > 0 and not part.any() and not clips

    def _has_ink(self, box: np.ndarray) -> bool:
        part = self._within(self._without_text, box)
        return part.size > 0 and np.ptp(part) >= _INK

    @cached_property
    def _without_text(self) -> np.ndarray:
        _show(self.texts, False)
        return self._drawing()

    @cached_property
    def _scale(self) -> float:
        return _SIDE / max(self._page.get_size())

    def _drawing(self) -> np.ndarray:
        """The page in grey and unturned, without annotations."""
        turn = -self._page.get_rotation() % 360
        bitmap = self._page.render(scale=self._scale, rotation=turn, grayscale=True, draw_annots=False)
        return np.array(bitmap.to_pil().convert("L"))

    def _within(self, drawing: np.ndarray, box: np.ndarray) -> np.ndarray:
        page_left, _, _, page_top = self._page.get_bbox()
        left, right = (box[::2] - page_left) * self._scale + (-_MARGIN, _MARGIN + 1)
        bottom, top = (page_top - box[1::2]) * self._scale + (_MARGIN + 1, -_MARGIN)
        left, right, top, bottom = np.nan_to_num([left, right, top, bottom]).clip(0, 2 * _SIDE).astype(int)
        return drawing[top:bottom, left:right]


def _show(texts: Sequence[Text], shown: bool) -> None:
    for text in texts:
        raw.FPDFPageObj_SetIsActive(text.drawn, shown)


def _is_clear(text: PdfObject) -> bool:
    """Whether it is only filled, and that with no opacity."""
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    known = raw.FPDFPageObj_GetFillColor(text, red, green, blue, alpha)
    filled = raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_FILL
    return bool(known) and filled and alpha.value == 0


def _touching(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.all((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2]), axis=1)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
