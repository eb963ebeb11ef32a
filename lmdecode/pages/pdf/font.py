"""A font for invisible text in any script: every character is one plain box, and is mapped to its Unicode."""

from pathlib import Path

from pikepdf import Dictionary, Name, Object, Pdf, String

ADVANCE, DESCENT = 0.5, 0.2
"""A character's width, and its depth below the baseline, for a height of 1."""

FILE = Path(__file__).with_name("invisible.ttf")
"""scripts/invisible_font.py writes it."""
NAME = "InvisibleText"
EM = 1000
BOX = [0, round(-DESCENT * EM), round(ADVANCE * EM), round((1 - DESCENT) * EM)]
_MAP_BLOCK = 100
"""The most entries that one block of a CMap may have."""


class InvisibleFont:
    """Characters get their codes as they come, so `finish` follows the last `encode`."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.font = pdf.make_indirect(
            Dictionary(
                Type=Name.Font, Subtype=Name.Type0, BaseFont=Name(f"/{NAME}"), Encoding=Name("/Identity-H")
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
            FontBBox=BOX,
            ItalicAngle=0,
            Ascent=BOX[3],
            Descent=BOX[1],
            CapHeight=BOX[3],
            StemV=80,
            FontFile2=self._pdf.make_stream(program := FILE.read_bytes(), Length1=len(program)),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=self.font.BaseFont,
            CIDSystemInfo=Dictionary(Registry=String("Adobe"), Ordering=String("Identity"), Supplement=0),
            FontDescriptor=self._pdf.make_indirect(descriptor),
            DW=BOX[2],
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
