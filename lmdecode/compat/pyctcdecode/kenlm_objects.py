"""The models and states of the kenlm package, for programs that hold them."""

import ctypes
import math
import os
import struct
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM

_SAMPLE_WORDS = 32
_opened: WeakValueDictionary[tuple[str, int, int], NgramLM] = WeakValueDictionary()


def is_state(state: Any) -> bool:
    return type(state).__module__ == "kenlm" and type(state).__name__ == "State"


def new_state() -> Any:
    import kenlm

    return kenlm.State()


def open_model(path: os.PathLike[str]) -> Any:
    import kenlm

    return kenlm.Model(os.fspath(path))


def as_ngram(model: Any) -> NgramLM | None:
    """The model's file, opened once for all who ask. None if that file would not give the model's scores."""
    if type(model).__module__ != "kenlm":
        return None
    try:
        status = Path(path := os.fsdecode(model.path)).stat()
        key = path, status.st_mtime_ns, status.st_size
        ngram = _opened[key] = _opened.get(key) or NgramLM(path)
    except (OSError, InputError):
        return None
    words = ngram.words or []
    sample = [word for word in words[3 :: len(words) // _SAMPLE_WORDS + 1] if word.isprintable()]
    state, total = ngram.native.empty_state, 0.0
    for word in [*sample, "</s>"]:
        (log10,), (state,) = ngram.native.score([state], [ngram.native.index(word)])
        total += log10
    same = math.isclose(total, model.score(" ".join(sample), bos=False), rel_tol=1e-4, abs_tol=1e-3)
    return ngram if same and ngram.order == model.order else None


def history(state: Any, model: Any, ngram: NgramLM) -> list[str]:
    """The words that a `kenlm.State` remembers, oldest first.

    kenlm does not show them. They are read from the object's bytes, which hold the ids, as many back-offs
    and a count. Then the model is asked whether they lead to an equal state.
    """
    header = object().__sizeof__()
    content = ctypes.string_at(id(state) + header, state.__sizeof__() - header)
    room = (len(content) - 1) // 8
    ids = struct.unpack_from(f"{min(content[8 * room], room)}I", content)[::-1]
    listed = ngram.words or []
    begin = ngram.native.index("<s>")
    words = ["<s>" if index == begin else listed[index] if index < len(listed) else "" for index in ids]
    reached = new_state()
    (model.BeginSentenceWrite if words[:1] == ["<s>"] else model.NullContextWrite)(reached)
    for word in words[words[:1] == ["<s>"] :]:
        before, reached = reached, new_state()
        model.BaseScore(before, word, reached)
    if reached != state:
        raise InputError(
            f"the kenlm.State is not one of {ngram.path}, or holds words that the file does not list; "
            'give the state of a beam from decode_beams, or LMState("the words before")'
        )
    return words
