"""Results on the layout of their page."""

from lmdecode.errors import InputError
from lmdecode.outputs.pages_writing import Reading, Word, filled_xml
from lmdecode.outputs.results import Result, word_boxes


def xml(result: Result) -> str:
    if result.page is None:
        raise InputError(f"{result.id}: the format xml fills in the ALTO or PAGE file of a page; give those")
    readings: list[Reading | None] = []
    for index, segment in enumerate(result.segments):
        if (boxes := word_boxes(result, index)) is None:
            readings.append(None)
            continue
        pairs = zip(segment.transcript.words, boxes, strict=True)
        words = [Word(word.text, box, word.confidence) for word, box in pairs]
        readings.append(Reading(segment.transcript.text, words))
    return filled_xml(result.page, readings)
