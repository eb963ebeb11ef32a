"""In a script without spaces a "word" may be a whole line, so a report goes by its characters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from lmdecode.text.differences import stretches
from lmdecode.text.scripts import join_words, spaced_before, words_of
from lmdecode.text.transcript import Alternative, Span, Transcript


def by_character(result: Transcript) -> Transcript:
    """The transcript with each character of such a script as a word."""
    if result.text.isascii() or len(words_of(result.text)) == len(result.words):
        return result
    words = [unit for word in result.words for unit in _units(word, result.tokens)]
    return Transcript(result.text, result.score, result.scores, words, result.tokens)


def pieces_of(result: Transcript) -> list[str]:
    """Its words, each with the space before it, if it has one."""
    words = [word.text for word in result.words]
    return [
        " " * spaced + word for word, spaced in zip(words, spaced_before(result.text, words), strict=True)
    ]


def _units(word: Span, tokens: Sequence[Span]) -> Iterator[Span]:
    units = words_of(word.text)
    own = [token for token in tokens if word.start <= token.start < word.end]
    # The token of each character. Composing may have made the word shorter than its tokens.
    owners = [token for token in own for _ in token.text.strip()]
    if len(units) < 2 or not owners:
        yield word
        return
    rivals: list[dict[tuple[str, int, int], float]] = [defaultdict(float) for _ in units]
    for alternative in word.alternatives:
        if not alternative.before and not alternative.after:
            for start, end, other in stretches(units, words_of(alternative.text)):
                for at in range(start, end):
                    rivals[at][join_words(other), at - start, end - 1 - at] += alternative.probability
    scale = len(owners) / len(word.text)
    for unit, end, found in zip(units, accumulate(map(len, units)), rivals, strict=True):
        first = int((end - len(unit)) * scale)
        part = owners[first : max(round(end * scale), first + 1)]
        ranked = sorted(found.items(), key=lambda entry: -entry[1])
        others = tuple(Alternative(text, share, before, after) for (text, before, after), share in ranked)
        yield Span(unit, part[0].start, part[-1].end, min(token.confidence or 0 for token in part), others)
