"""The collections that are searched, their ground truth, and the queries that it gives."""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from wordfreq import zipf_frequency

import lmdecode
from lmdecode import pretrained
from lmdecode.collection.search.evidence import Matches
from lmdecode.collection.search.folding import fold, words
from lmdecode.collection.search.spotter import Spotter, spotter_for
from lmdecode.collection.store import Collection

DEV = ("sand", "vivien")
HELD_OUT = ("boudreau-tessier", "trudelle", "verne", "zola")
LANGUAGES = {"stanford": "en", "czech": "cs", "danish": "da", "german": "de", "earnings22": "en"}
"""The others are French."""
MODELS = {"handwriting": "handwriting", "ppocr": "rapidocr"}
WORD_LETTERS, NAME_LETTERS = 5, 4
# About once in a million words.
_RARE_ZIPF = 3.0
_HYPHENATED = re.compile(r"\w[-¬]\s*$")


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/search"))
    return parser


def running_words(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """The folded words, each with the line in which it begins. A hyphenated word is one."""
    found: list[tuple[int, str]] = []
    hyphenated = False
    for line, text in lines:
        own = words(fold(text))
        if hyphenated and own:
            found[-1] = found[-1][0], found[-1][1] + own.pop(0)
        found += [(line, word) for word in own]
        hyphenated = bool(found and _HYPHENATED.search(text))
    return found


@dataclass
class Set:
    name: str
    path: Path

    @cached_property
    def _lines(self) -> list[tuple[int, str, str]]:
        """The row id, the ground truth and the machine's text of each."""
        with Collection(self.path) as collection:
            ids = [row["id"] for row in collection.rows("SELECT id FROM segments ORDER BY document, id")]
            texts = [
                (
                    part.reference or (document.reference if part is document.segments[0] else "") or "",
                    part.text,
                )
                for document in collection.documents()
                for part in document.segments
            ]
        return [(line, *pair) for line, pair in zip(ids, texts, strict=True)]

    @cached_property
    def truth(self) -> list[tuple[int, str]]:
        return running_words((line, truth) for line, truth, _ in self._lines)

    @cached_property
    def read(self) -> list[tuple[int, str]]:
        return running_words((line, text) for line, _, text in self._lines)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each word, where it is in `truth`."""
        places = defaultdict(list)
        for place, (_, word) in enumerate(self.truth):
            places[word].append(place)
        return dict(places)

    @cached_property
    def _spotter(self) -> Spotter:
        with Collection(self.path) as collection:
            return spotter_for(collection.recognizers()[0])

    def _is_query(self, word: str) -> bool:
        """Some transcribers drew a letter's shape with a character of another script, which no label has."""
        return word in self.places and word.isalpha() and not self._spotter.unwritable(word)

    @cached_property
    def words(self) -> list[str]:
        return sorted(word for word in self.places if len(word) >= WORD_LETTERS and self._is_query(word))

    @cached_property
    def names(self) -> list[str]:
        """The words with a capital inside a sentence and line, that are never in lower case.

        In German they must be rare words too. In references with no capitals, they are just the rare words.
        """
        capitalised, lower = set(), set()
        for _, truth, _ in self._lines:
            for word in re.finditer(r"[^\W\d_]+", truth):
                if word[0][0].islower():
                    lower.add(fold(word[0]))
                elif truth[: word.start()].rstrip(' "«>-(')[-1:] not in ("", ".", "!", "?", ":"):
                    capitalised.add(word[0].lower())
        names = {word for word in capitalised if fold(word) not in lower}
        if self.name in ("german", "earnings22"):
            names = {
                word for word in names or lower if zipf_frequency(word, LANGUAGES[self.name]) < _RARE_ZIPF
            }
        return sorted(
            word for word in set(map(fold, names)) if len(word) >= NAME_LETTERS and self._is_query(word)
        )

    def occurrences(self, query: str) -> Counter[int]:
        """How often a folded word or phrase begins in each line."""
        first, *others = query.split()
        return Counter(
            self.truth[place][0]
            for place in self.places.get(first, [])
            if [word for _, word in self.truth[place + 1 : place + 1 + len(others)]] == others
        )

    def judged(self, query: str, lines: Iterable[int]) -> np.ndarray:
        """Whether each of some ranked hits is right. A line has as many right hits as it has occurrences."""
        left = self.occurrences(query)
        right = []
        for line in lines:
            right.append(left[line] > 0)
            left[line] -= 1
        return np.array(right, bool)


def first_lines(matches: Matches) -> list[int]:
    return (matches["segment"] - (matches["start"] < 0)).tolist()


def load_set(arguments: argparse.Namespace, name: str, recognizer: str) -> Set:
    """`recognizer` is handwriting, ppocr or wav2vec2. A collection is made once, and kept."""
    data, path = arguments.data, arguments.work / f"{name}-{recognizer}.collection"
    if path.exists():
        return Set(name, path)
    unfinished = path.with_stem(f"{path.stem}-unfinished")
    if name == "librispeech":
        _decode_librispeech(data / "emissions" / "wav2vec2", unfinished)
    elif recognizer == "wav2vec2":
        lmdecode.transcribe(
            data / name / "dev.tsv", model=pretrained.WAV2VEC2, lm="english", output=unfinished
        )
    else:
        [folder] = [own for kind in ("collections", "languages") if (own := data / kind / name).is_dir()]
        lmdecode.transcribe(folder, model=MODELS[recognizer], output=unfinished)
    return Set(name, unfinished.rename(path))


def _decode_librispeech(folder: Path, target: Path) -> None:
    """Every fifth utterance of dev-other."""
    info = lmdecode.RecognizerInfo(lmdecode.read_json(folder / "labels.json"), 0)
    header, *rows = (line.split("\t") for line in lmdecode.read_lines(folder / "dev-other.tsv"))
    with np.load(folder / "dev-other.npz") as archive, Collection(target, create=True) as collection:
        for row in rows[::5]:
            key, truth = (row[header.index(column)] for column in ("id", "text"))
            segment = lmdecode.Segment(
                lmdecode.Place(key), emissions=archive[key], given=lmdecode.KnownText(truth)
            )
            collection.add([lmdecode.Document(key, [segment], recognizer=info)])
