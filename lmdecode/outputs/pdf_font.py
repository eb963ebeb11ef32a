"""A font for invisible text in any script: every character is one plain box, and is mapped to its Unicode."""

import io

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Dictionary, Name, Object, Pdf, String

ADVANCE, DESCENT = 0.5, 0.2
"""A character's width, and its depth below the baseline, for a height of 1."""

_NAME = "InvisibleText"
_EM = 1000
_DATE = 3_000_000_000
"""Seconds since 1904. It is fixed, so that every run writes the same file."""
_BOX = [0, round(-DESCENT * _EM), round(ADVANCE * _EM), round((1 - DESCENT) * _EM)]
_MAP_BLOCK = 100
"""The most entries that one block of a CMap may have."""


class InvisibleFont:
    """Characters get their codes as they come, so `finish` follows the last `encode`."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.font = pdf.make_indirect(
            Dictionary(
                Type=Name.Font, Subtype=Name.Type0, BaseFont=Name(f"/{_NAME}"), Encoding=Name("/Identity-H")
            )
        )

    def encode(self, text: str) -> str:
        """`text` as a string of a content stream."""
        codes = (self._codes.setdefault(char, len(self._codes) + 1) for char in text)
        return "<" + "".join(f"{code:04x}" for code in codes) + ">"

    def finish(self) -> None:
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=self.font.BaseFont,
            Flags=5,  # fixed pitch, symbolic
            FontBBox=_BOX,
            ItalicAngle=0,
            Ascent=_BOX[3],
            Descent=_BOX[1],
            CapHeight=_BOX[3],
            StemV=80,
            FontFile2=self._pdf.make_stream(program := _true_type(), Length1=len(program)),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=self.font.BaseFont,
            CIDSystemInfo=Dictionary(Registry=String("Adobe"), Ordering=String("Identity"), Supplement=0),
            FontDescriptor=self._pdf.make_indirect(descriptor),
            DW=_BOX[2],
            CIDToGIDMap=self._pdf.make_stream(b"\0\1" * (len(self._codes) + 1)),
        )
        self.font.DescendantFonts = [self._pdf.make_indirect(glyphs)]
        self.font.ToUnicode = self._to_unicode()

    def _to_unicode(self) -> Object:
        pairs = [f"<{code:04x}> <{char.encode('utf-16-be').hex()}>" for char, code in self._codes.items()]
        rows = [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            "1 begincodespacerange <0000> <ffff> endcodespacerange",
        ]
        for first in range(0, len(pairs), _MAP_BLOCK):
            block = pairs[first : first + _MAP_BLOCK]
            rows += [f"{len(block)} beginbfchar", *block, "endbfchar"]
        rows.append("endcmap CMapName currentdict /CMap defineresource pop end end")
        return self._pdf.make_stream("\n".join(rows).encode())


def _true_type() -> bytes:
    left, bottom, right, top = _BOX
    pen = TTGlyphPen(None)
    pen.moveTo((left, bottom))
    for point in ((left, top), (right, top), (right, bottom)):
        pen.lineTo(point)
    pen.closePath()
    outlines = {".notdef": TTGlyphPen(None).glyph(), "box": pen.glyph()}
    builder = FontBuilder(_EM)
    builder.updateHead(created=_DATE, modified=_DATE)
    builder.setupGlyphOrder(list(outlines))
    builder.setupCharacterMap({})
    builder.setupGlyf(outlines)
    builder.setupHorizontalMetrics(dict.fromkeys(outlines, (right, left)))
    builder.setupHorizontalHeader(ascent=top, descent=bottom)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular", "psName": _NAME})
    builder.setupPost()
    builder.save(buffer := io.BytesIO())
    return buffer.getvalue()
