"""Labels as pyctcdecode writes them: the blank is "", and words are set apart by " " or begin with "▁"."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Self

from lmdecode.compat.notices import warn
from lmdecode.errors import InputError

BPE_TOKEN = "▁"
UNK_TOKEN = "⁇"
UNK_BPE_TOKEN = "▁⁇▁"
SPECIAL_TOKEN_PTN = re.compile(r"^[<\[].+[>\]]$")
BLANK_TOKEN_PTN, UNK_TOKEN_PTN = (
    re.compile(rf"^[<\[]{name}[>\]]$", re.IGNORECASE) for name in ("pad", "unk")
)


class Alphabet:
    def __init__(self, labels: Iterable[str], is_bpe: bool) -> None:
        self._labels = list(labels)
        self._is_bpe = is_bpe

    @property
    def labels(self) -> list[str]:
        return list(self._labels)

    @property
    def is_bpe(self) -> bool:
        return self._is_bpe

    @classmethod
    def build_alphabet(cls, labels: Iterable[str]) -> Self:
        """From a recogniser's labels. Without a blank among them, the blank is an extra last column."""
        labels = list(labels)
        if repeated := [label for label, count in Counter(labels).items() if count > 1]:
            raise InputError(f"the label {repeated[0]!r} is given twice; labels must be distinct")
        word_pieces = any(label.startswith("##") for label in labels)
        is_bpe = word_pieces or any(label.startswith(BPE_TOKEN) for label in labels)
        if is_bpe and (spaced := [label for label in labels if " " in label]):
            raise InputError(
                f"the labels are subwords, but {spaced[0]!r} holds a space; write it as {BPE_TOKEN}"
            )
        if word_pieces:
            labels = [_mark_word_start(label) for label in labels]
        special = {"pad": "", "unk": UNK_BPE_TOKEN if is_bpe else UNK_TOKEN}
        labels = [
            special.get(label[1:-1].lower(), label) if _is_special(label) else label for label in labels
        ]
        for stand_in, meaning in () if is_bpe else (("|", " "), ("_", "")):
            if stand_in in labels and meaning not in labels:
                labels[labels.index(stand_in)] = meaning
        return cls(labels if "" in labels else [*labels, ""], is_bpe)

    def dumps(self) -> str:
        return json.dumps({"labels": self._labels, "is_bpe": self._is_bpe})

    @classmethod
    def loads(cls, s: str) -> Self:
        content = json.loads(s)
        if not isinstance(content, dict) or content.keys() != {"labels", "is_bpe"}:
            raise InputError(f'an alphabet is an object with "labels" and "is_bpe", not {s!r:.60}')
        return cls(**content)


def verify_alphabet_coverage(alphabet: Alphabet, unigrams: Collection[str]) -> None:
    """Warns if the labels lack more than a fifth of the words' characters, in either case."""
    wanted = set("".join(word for word in unigrams if not _is_special(word)).lower())
    if 5 * len(lacking := wanted - set("".join(alphabet.labels).lower())) > len(wanted):
        shown = "".join(sorted(lacking))[:20]
        warn(f"the unigrams use {shown!r}, which the labels lack; are they of one language?")


def _is_special(label: str) -> bool:
    return SPECIAL_TOKEN_PTN.match(label) is not None


def _mark_word_start(label: str) -> str:
    if label.startswith("##"):
        return label[2:]
    return label if _is_special(label) or label in ("", BPE_TOKEN, UNK_BPE_TOKEN) else BPE_TOKEN + label
