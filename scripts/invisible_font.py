"""Writes the font of a searchable PDF's invisible text, whose only glyph is a box."""

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from lmdecode.pages.pdf.font import BOX, EM, FILE, NAME

left, bottom, right, top = BOX
pen = TTGlyphPen(None)
pen.moveTo((left, bottom))
for point in ((left, top), (right, top), (right, bottom)):
    pen.lineTo(point)
pen.closePath()
outlines = {".notdef": TTGlyphPen(None).glyph(), "box": pen.glyph()}
builder = FontBuilder(EM)
builder.setupGlyphOrder(list(outlines))
builder.setupCharacterMap({})
builder.setupGlyf(outlines)
builder.setupHorizontalMetrics(dict.fromkeys(outlines, (right, left)))
builder.setupHorizontalHeader(ascent=top, descent=bottom)
builder.setupNameTable({"familyName": NAME, "styleName": "Regular", "psName": NAME})
builder.setupPost()
builder.save(FILE)
