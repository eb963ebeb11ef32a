from lmdecode import KnownText, Place, Segment, Transcript


def segment(key, content, unit="frames", frame_size=1.0, text=None, start=0.0):
    """From an id such as "page#line", and a transcript or emissions."""
    document, _, part = key.partition("#")
    read = {"transcript" if isinstance(content, Transcript) else "emissions": content}
    given = None if text is None else KnownText(text)
    made = Segment(
        Place(document, part or None, start=start), unit=unit, frame_size=frame_size, given=given, **read
    )
    return made.timed(frame_size) if unit == "seconds" else made
