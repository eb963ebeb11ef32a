"""Who wrote the text of each line of an ALTO or PAGE file: reading what the file says, and saying it.

ALTO has `CS` for a line or word that a person checked. What neither format can say goes into a note such as
`{status:edited; confirmed:0,2; crc:1c291ca3;}`: in PAGE as a tag of the line's `custom`, in ALTO as a row of
the settings of a processing step. The checksum shows whether somebody has since changed the line elsewhere.
"""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from lmdecode.pages.xml.elements import add, remove
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage, stated_confidence
from lmdecode.pages.xml.words import text_of
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import words_of

_OURS = "lmdecode"
_STEP_ID = "lmdecode_lines"
_NOTE_TAG = re.compile(rf"\s*\b{_OURS}\s*(\{{[^}}]*\}})")
_NOTE = re.compile(
    rf"status:(?P<status>{'|'.join(Status)});\s*"
    r"(?:confirmed:(?P<confirmed>(?:\d{1,6}\b,?)+);\s*)?crc:(?P<crc>\w+);"
)
_RECOGNISERS = re.compile(
    r"tesseract|abbyy|finereader|omnipage|kraken|calamari|ocrop|\bpero\b|pylaia|citlab.?htr|loghi|paddle"
    r"|trhtr|trocr|easyocr|rapidocr|doctr|textract|cloud.?vision|text-recognition",
    re.IGNORECASE,
)
"""Programs that only recognise. Editors such as Transkribus put their name on ground truth too."""
_FINISHED = {"DONE", "FINAL", "GT"}
"""The states that a person gives a page in Transkribus after correcting it."""


class _Origin(NamedTuple):
    """What a file says of all its lines."""

    ours: bool
    recognised: bool
    """Whether it names a program that only recognises."""
    finished: bool
    has_stale_confidences: bool
    """eScriptorium keeps the recogniser's confidence on a line that a person has corrected."""


def known_texts(page: XmlPage) -> list[KnownText]:
    """The text of each line and its author. It is ground truth unless the file shows a machine's hand."""
    notes = {key: match for key, note in _notes(page).items() if (match := _NOTE.search(note))}
    software = _software(page)
    origin = _Origin(
        # Where our readings have notes, a line without one was added by somebody else.
        ours=_OURS in software and not any(note["status"] == Status.MACHINE for note in notes.values()),
        recognised=bool(_RECOGNISERS.search(software)),
        finished=any(each.get("status") in _FINISHED for each in page.root.iter("{*}TranskribusMetadata")),
        has_stale_confidences="escriptorium" in software.lower()
        or page.root.find(".//{*}Page").get("ID", "").startswith("eSc_"),
    )
    return [_known(line, notes.get(line.id), origin) for line in page.lines]


def _known(line: XmlLine, note: re.Match[str] | None, origin: _Origin) -> KnownText:
    text, ours = line.text or "", _has_our_words(line)
    if _is_checked(line.element):
        return KnownText(text, Status.ACCEPTED)
    by_a_recogniser = not _is_overruled(line) and (
        origin.recognised or (_is_doubted(line.element) and not origin.has_stale_confidences)
    )
    if note and note["crc"] != _checksum(text):
        read_again = by_a_recogniser and not ours and note["status"] == Status.MACHINE
        return KnownText(text, Status.MACHINE if read_again else Status.ACCEPTED)
    if note and not (origin.finished and note["status"] == Status.MACHINE):
        confirmed = tuple(int(at) for at in (note["confirmed"] or "").split(",") if at)
        return KnownText(text, Status(note["status"]), confirmed)
    if origin.finished or not (ours or origin.ours or by_a_recogniser):
        return KnownText(text)
    confirmed = _confirmed(line, ours)
    if confirmed and len(confirmed) == len(words_of(text)):
        return KnownText(text, Status.ACCEPTED)
    return KnownText(text, Status.EDITED if confirmed else Status.MACHINE, confirmed)


def _software(page: XmlPage) -> str:
    """The names of the programs that made the file."""
    names = [
        element.text or ""
        for element in page.root.iter("{*}softwareName", "{*}Creator")
        if not any(step.get("ID") == _STEP_ID for step in element.iterancestors())
    ]
    return " ".join(names + [item.get("name", "") for item in page.root.iter("{*}MetadataItem")])


def _is_checked(element: Element) -> bool:
    """ALTO states it once, on the highest element for which it holds."""
    stated = (each.get("CS") for each in (element, *element.iterancestors()))
    return next(filter(None, stated), "") in ("true", "1")


def _words(line: Element) -> list[Element]:
    return list(line.iterchildren("{*}String", "{*}Word"))


def _has_our_words(line: XmlLine) -> bool:
    ours = re.compile(rf"{re.escape(line.id)}_w\d+")
    words = (word for word in _words(line.element) if " " not in text_of(word))
    return any(ours.fullmatch(word.get("ID") or word.get("id", "")) for word in words)


def _is_doubted(line: Element) -> bool:
    """Only a recogniser doubts its text. Converters write 0 or 1 where they know no confidence."""
    return any(stated_confidence(each) not in (None, 0, 1) for each in (line, *_words(line)))


def _is_overruled(line: XmlLine) -> bool:
    """Whether a text without a confidence stands before the recogniser's, as editors put ground truth."""
    return len(line.element.findall("{*}TextEquiv")) > 1 and stated_confidence(line.element) is None


def _confirmed(line: XmlLine, ours: bool) -> tuple[int, ...]:
    """The words that are marked as checked. In our files without notes, the mark is a confidence of 1."""
    marks: list[bool] = []
    for word in _words(line.element):
        marked = _is_checked(word) or (ours and stated_confidence(word) == 1)
        marks += [marked] * len(words_of(text_of(word)))
    return tuple(at for at, marked in enumerate(marks) if marked)


def _checksum(text: str) -> str:
    return f"{zlib.crc32(unicodedata.normalize('NFC', text).encode()):08x}"


def _step(page: XmlPage) -> Element | None:
    return page.root.find(f"{{*}}Description/*[@ID='{_STEP_ID}']")


def _notes(page: XmlPage) -> dict[str, str]:
    if not page.is_alto:
        tags = ((line.id, _NOTE_TAG.search(line.element.get("custom", ""))) for line in page.lines)
        return {key: tag[1] for key, tag in tags if tag}
    step = _step(page)
    settings = "" if step is None else step.findtext(".//{*}processingStepSettings") or ""
    rows = (row.strip().rpartition(" {") for row in settings.splitlines())
    return {key: "{" + note for key, _, note in rows if key}


def _note(known: KnownText) -> str:
    confirmed = f" confirmed:{','.join(map(str, known.confirmed))};" if known.confirmed else ""
    return f"{{status:{known.status};{confirmed} crc:{_checksum(known.text)};}}"


def mark_authors(page: XmlPage, authors: Mapping[XmlLine, KnownText]) -> None:
    """Say in the file who wrote the text that these lines now have."""
    if not page.is_alto:
        for line, known in authors.items():
            others = _NOTE_TAG.sub("", line.element.get("custom", ""))
            line.element.set("custom", f"{others} {_OURS} {_note(known)}".strip())
        return
    notes = _notes(page)
    for line, known in authors.items():
        if known.status is Status.ACCEPTED:
            line.element.set("CS", "true")
            notes.pop(line.id, None)
        else:
            _uncheck(line.element)
            notes[line.id] = _note(known)
    _write_step(page, notes)


def restore_authors(page: XmlPage, original: XmlPage, lines: Mapping[XmlLine, XmlLine]) -> None:
    """Give lines the marks that they had in an older version of the file."""
    notes, first = _notes(page), _notes(original)
    for line, old in lines.items():
        name = "CS" if page.is_alto else "custom"
        if (value := "true" if _is_checked(old.element) else old.element.get(name)) is None:
            line.element.attrib.pop(name, None)
        else:
            line.element.set(name, value)
        notes[line.id] = first.get(line.id, "")
    if page.is_alto:
        _write_step(page, notes)


def _uncheck(line: Element) -> None:
    """A block that was checked as a whole hands its mark down to its other lines."""
    for block in line.iterancestors():
        if block.get("CS") in ("true", "1"):
            for other in filter(_is_checked, list(block.iter("{*}TextLine"))):
                other.set("CS", "true")
            del block.attrib["CS"]
    line.attrib.pop("CS", None)


def _write_step(page: XmlPage, notes: Mapping[str, str]) -> None:
    if notes == _notes(page):
        return
    rows = (f"{line.id} {notes[line.id]}" for line in page.lines if notes.get(line.id))
    if (old := _step(page)) is not None:
        remove(old)
    if not (settings := "\n".join(rows)):
        return
    if (description := page.root.find("{*}Description")) is None:
        description = add(page.root, "Description", page.root[0])
        add(description, "MeasurementUnit").text = "pixel"
    if "ns-v4" in page.root.tag:
        step = add(description, "Processing", ID=_STEP_ID)
    else:
        step = add(add(description, "OCRProcessing", ID=_STEP_ID), "ocrProcessingStep")
    add(step, "processingStepDescription").text = "Who wrote the text of each line"
    add(step, "processingStepSettings").text = f"\n{settings}\n"
    add(add(step, "processingSoftware"), "softwareName").text = _OURS
