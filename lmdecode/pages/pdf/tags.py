"""Taking from images the tags that no viewer of a PDF shows: position, camera, author, thumbnails."""

import re

from pikepdf import Array, Name, Pdf, Stream

# Within a scan's data, 0xFF is followed by a zero or a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
_ABOUT_COLOUR = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
"""The application segments that say how the samples are to be read."""

_JP2_SIGNATURE = b"\0\0\0\x0cjP  "
_JP2_TAGS = (b"uuid", b"uinf", b"xml ", b"asoc", b"jp2i")


def bare_jpeg(data: bytes) -> bytes:
    """The same samples, without tags or what follows the image, such as a phone's depth map or video."""
    kept, position = [], 0
    while marker := _MARKER.search(data, position):
        kept.append(data[position : marker.start()])
        code, body = marker[0][1], marker.end() + 2
        if code == _END:
            return b"".join([*kept, marker[0]])
        position = marker.end() + int.from_bytes(data[marker.end() : body])
        is_tag = code == _COMMENT or (code in _APPLICATIONS and not data.startswith(_ABOUT_COLOUR, body))
        if not is_tag:
            kept.append(data[marker.start() : position])
    return b"".join([*kept, data[position:]])


def bare_jpeg_2000(data: bytes) -> bytes:
    if not data.startswith(_JP2_SIGNATURE):
        return data
    kept, position = [], 0
    while position < len(data):
        size = int.from_bytes(data[position : position + 4])
        if size == 1:  # a longer number follows the box's type
            size = int.from_bytes(data[position + 8 : position + 16])
        end = position + size if size else len(data)
        if data[position + 4 : position + 8] not in _JP2_TAGS:
            kept.append(data[position:end])
        position = end
    return b"".join(kept)


_STRIPPERS = {"/DCTDecode": bare_jpeg, "/JPXDecode": bare_jpeg_2000}


def strip_image_tags(pdf: Pdf) -> bool:
    """Take the tags from every image of the PDF. Returns whether there were any."""
    images = [each for each in pdf.objects if isinstance(each, Stream) and each.get("/Subtype") == "/Image"]
    stripped = [image for image in images if _strip(image)]
    return bool(stripped)


def _strip(image: Stream) -> bool:
    had_metadata = "/Metadata" in image
    if had_metadata:
        del image.Metadata
    filters, parameters = _listed(image, "/Filter"), _listed(image, "/DecodeParms")
    if not filters or str(filters[-1]) not in _STRIPPERS:
        return had_metadata
    data, last = image.read_raw_bytes(), len(filters) - 1
    if last:  # the image's own file is packed once more, as in ASCII85
        with Pdf.new() as scratch:
            packed = scratch.make_stream(data, Filter=[Name(str(name)) for name in filters[:last]])
            data = packed.read_bytes()
    bare = _STRIPPERS[str(filters[last])](data)
    if bare == data:
        return had_metadata
    image.write(bare, filter=filters[last], decode_parms=parameters[last] if last < len(parameters) else None)
    return True


def _listed(image: Stream, key: str) -> list:
    value = image.get(key)
    if value is None:
        return []
    return list(value) if isinstance(value, Array) else [value]
