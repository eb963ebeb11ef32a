"""Saying where its image lies, in a page's own XML that is written to another folder.

Editors match a page to its image by the name that they gave it, so that name stays as it is. The path goes
into a processing instruction at the end, which other programs pass over.
"""

import re
from urllib.parse import quote, unquote

_NOTE = r'<\?lmdecode image="([^"<>]*)"\?>\s*'


def noted_image(xml: bytes) -> str | None:
    note = re.search(_NOTE.encode(), xml)
    return note and unquote(note[1].decode(errors="replace"), errors="surrogateescape").replace("\0", "")


def with_image_note(xml: str, place: str | None, name: str) -> str:
    """`place` is the path of the image from the folder of the XML, and `name` what the XML calls it."""
    if place is None or place == noted_image(xml.encode()):
        return xml
    bare = re.sub(_NOTE, "", xml)
    return bare if place == name else f'{bare}<?lmdecode image="{quote(place, errors="surrogateescape")}"?>\n'
