"""Files that say which label each column of the emissions stands for."""

import logging
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, plain_suffix, read_json, read_lines, reading
from lmdecode.storage.hub import is_hub_name, model_files
from lmdecode.text.alphabet import count_disambiguators, is_special_label, named_blanks, seems_blank

MAX_LABELS = 1_000_000

_SYMBOL_AND_INDEX = re.compile(r"(.+?)\s+(\d{1,9})\s*")
_PIECE_AND_SCORE = re.compile(r"(.+?)\s+(-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)\s*")
_FILE_SUFFIXES = (".json", ".txt", ".vocab", ".model")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labels:
    labels: list[str]
    blank: int | None = None
    """The blank's column, where the source states it."""

    def fitted(
        self, columns: int, blank: int | None = None, emissions: npt.NDArray[Any] | None = None
    ) -> "Labels":
        """With what the file leaves out and without what it has to spare, for a model of `columns` columns.

        `blank` is the blank's column, if the user knows it. A sample of the `emissions` tells whether a blank
        that the file lacks comes first or last. Labels that cannot be made to fit are returned as they are.
        """
        blank = self.blank if blank is None else blank
        labels = _without_spares(self.labels, columns, blank, emissions)
        missing, named = columns - len(labels), named_blanks(labels)
        if missing == 0:
            return Labels(labels, self.blank)
        if missing in (1, 2) and blank is None and not named:
            if not _blank_comes_first(labels, emissions):
                return Labels(labels) if missing == 1 else self
            if emissions is not None:
                logger.warning("the labels lack a blank; it is taken to be column 0", extra={"notice": True})
            blank = 0
        if missing == 2 and blank == 0 and not named:
            return Labels(["", *labels, " "], 0)
        if (
            missing == 1
            and blank is not None
            and -columns <= blank < columns
            and blank % columns not in named
        ):
            blank %= columns
            return Labels([*labels[:blank], "", *labels[blank:]], blank)
        return self


def _without_spares(
    labels: list[str], columns: int, blank: int | None, emissions: npt.NDArray[Any] | None
) -> list[str]:
    """Without a last line of white space, or symbols such as #0, for which the model has no column."""
    if len(labels) > 1 and labels[-1].isspace():
        spare = len(labels) > columns
        if len(labels) == columns and not named_blanks(labels):
            # Either one of the labels is the blank, or the file lacks the blank and the line is no label.
            first = blank == 0 if emissions is None or blank is not None else seems_blank(emissions, 0)
            last = blank is None and emissions is not None and seems_blank(emissions, -1)
            spare = last or (first and labels[0].isalnum())
        labels = labels[: len(labels) - spare]
    kept = len(labels) - count_disambiguators(labels)
    return labels[:kept] if len(labels) != columns and kept >= columns - 1 else labels


def _blank_comes_first(labels: list[str], emissions: npt.NDArray[Any] | None) -> bool:
    """PaddleOCR lists characters and puts its blank first. NeMo, with a space or subwords, last."""
    if emissions is not None:
        return seems_blank(emissions, 0)
    return labels[:1] != [" "] and sum(len(label) > 1 for label in labels) <= len(labels) / 10


def read_labels(source: StrPath) -> Labels:
    """Labels from a JSON list or mapping, a line each, a `tokens.txt`, SentencePiece's files, or a model.

    A model is a folder or a hub name. `Labels.fitted` completes a file that lacks its blank.
    """
    suffix = plain_suffix(source)
    if Path(source).is_dir() or (is_hub_name(source) and suffix not in _FILE_SUFFIXES):
        return model_labels(model_files(source))
    if suffix == ".json":
        found = _json_labels(read_json(source), source)
    else:
        found = Labels(_sentencepiece_labels(source) if suffix == ".model" else _text_labels(source))
    if not 2 <= len(found.labels) <= MAX_LABELS:
        raise InputError(
            f"{source}: holds {len(found.labels):,} labels, and a model has from 2 to {MAX_LABELS:,}; "
            "write one label a line, or name a JSON file .json"
        )
    return found


def _json_labels(content: Any, source: StrPath) -> Labels:
    if isinstance(content, dict) and isinstance(content.get("labels"), list):
        blank = content.get("blank")
        return Labels(_json_labels(content["labels"], source).labels, blank if type(blank) is int else None)
    if isinstance(content, list) and all(isinstance(label, str) for label in content):
        return Labels(content)
    if isinstance(content, dict) and all(type(index) is int for index in content.values()):
        return Labels(_in_order(content.items(), source))
    if isinstance(content, dict) and all(k.isdecimal() and isinstance(v, str) for k, v in content.items()):
        return Labels(_in_order(((label, int(index)) for index, label in content.items()), source))
    if isinstance(content, dict) and content and all(isinstance(part, dict) for part in content.values()):
        raise InputError(
            f"{source}: holds the labels of several languages; use `transcribe --model FOLDER --language "
            f"{next(iter(content)):.12}`, or save one language's entry as a file of its own"
        )
    raise InputError(f"{source}: expected a JSON list of labels, or an object from each label to its column")


def _sentencepiece_labels(path: StrPath) -> list[str]:
    from sentencepiece import SentencePieceProcessor

    with reading(path):
        content = Path(path).read_bytes()
    try:
        model = SentencePieceProcessor(model_proto=content)
        return [model.id_to_piece(column) for column in range(model.get_piece_size() if content else 0)]
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{path}: not a SentencePiece model; give the tokenizer's .model or .vocab"
        ) from error


def _text_labels(path: StrPath) -> list[str]:
    lines = list(read_lines(path))
    # One space may be a label, but not several.
    while lines and not lines[-1].strip() and len(lines[-1]) != 1:
        lines.pop()
    filled = [line for line in lines if line.strip()]
    scored = [match for line in filled if (match := _PIECE_AND_SCORE.fullmatch(line))]
    # SentencePiece follows each piece with a log-probability, where other tables have its column.
    if len(scored) > len(filled) / 2 and any(match[2].startswith("-") for match in scored):
        if odd := next((line for line in filled if not _PIECE_AND_SCORE.fullmatch(line)), None):
            raise InputError(f"{path}: {odd!r:.60} is not a piece and its score, as the other lines are")
        return [match[1].strip() or " " for match in scored]
    pairs = [match for line in filled if (match := _SYMBOL_AND_INDEX.fullmatch(line))]
    if pairs and len(pairs) == len(filled):
        return _in_order(((pair[1].strip() or " ", int(pair[2])) for pair in pairs), path)
    if len(pairs) > len(filled) / 2:
        odd = next(line for line in filled if not _SYMBOL_AND_INDEX.fullmatch(line))
        raise InputError(f"{path}: {odd!r:.60} is not a symbol and its index, as the other lines are")
    # An empty line is the blank, and a line of white space is the space.
    labels = [line.strip() or line[:1].replace("\t", " ") for line in lines]
    if labels.count("") > 1:
        raise InputError(f"{path}: has several empty lines, but each line is a column; remove them")
    return labels


def _in_order(pairs: Iterable[tuple[str, int]], source: StrPath) -> list[str]:
    ordered = sorted(pairs, key=lambda pair: pair[1])
    for column, (label, index) in enumerate(ordered):
        if index != column:
            fault = (
                f"no label has the index {column}" if index > column else f"{label!r} has the index {index}"
            )
            raise InputError(
                f"{source}: {fault}; each index from 0 to {len(ordered) - 1} must occur once. If the numbers "
                "are counts, as in fairseq's dictionaries, remove them and list the special labels too"
            )
    return [label for label, _ in ordered]


def _settings(path: Path) -> dict[str, Any]:
    content = read_json(path) if path.is_file() else {}
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def model_languages(folder: Path) -> list[str]:
    """Those of a model that has a vocabulary for each, as MMS does. The one that it starts with is first."""
    known = [code for code, entry in _settings(folder / "vocab.json").items() if isinstance(entry, dict)]
    own = _settings(folder / "tokenizer_config.json").get("target_lang") or "eng"
    return sorted(known, key=lambda code: code != own)


def model_labels(folder: Path, language: str | None = None, columns: int | None = None) -> Labels:
    """The labels of a model folder: ours, or a Hugging Face one with its added tokens and its blank.

    `language` is one of `model_languages`, and `columns` the width of the output with its adapter.
    """
    config = _settings(folder / "config.json")
    for own in (config, _settings(folder / "emissions.json")):
        if "format" in own and "labels" in own:
            return _json_labels(own, folder)
    try:
        return _tokenizer_labels(folder, config | ({"vocab_size": columns} if columns else {}), language)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: its tokenizer files are damaged ({error!r:.80})") from error


def _tokenizer_labels(folder: Path, config: dict[str, Any], language: str | None) -> Labels:
    settings = _settings(folder / "special_tokens_map.json") | _settings(folder / "tokenizer_config.json")
    fast = _settings(folder / "tokenizer.json")
    vocabulary = _settings(folder / "vocab.json") or fast.get("model", {}).get("vocab")
    if not vocabulary:
        raise InputError(f"{folder}: has no vocab.json or tokenizer.json; is it the folder of a CTC model?")
    if isinstance(vocabulary, list):  # a unigram tokenizer lists pieces with their scores
        vocabulary = {piece: index for index, (piece, _) in enumerate(vocabulary)}
    if languages := model_languages(folder):
        vocabulary = vocabulary[language or languages[0]]
    added = [
        *((index, label) for label, index in _settings(folder / "added_tokens.json").items()),
        *(
            (int(index), token["content"])
            for index, token in settings.get("added_tokens_decoder", {}).items()
        ),
        *((token["id"], token["content"]) for token in fast.get("added_tokens", [])),
    ]
    by_column = {index: label for label, index in vocabulary.items()}
    # Added tokens are numbered for the model's first language.
    by_column = by_column | dict(added) if language in (None, *languages[:1]) else dict(added) | by_column
    columns = config.get("vocab_size") or max(by_column) + 1
    if not 2 <= columns <= MAX_LABELS:
        raise InputError(f"{folder}: has {columns:,} labels, and a model has from 2 to {MAX_LABELS:,}")
    labels = [by_column.get(column, f"<unused{column}>") for column in range(columns)]
    if unnamed := sum(column not in by_column for column in range(columns)):
        warnings.warn(
            f"{folder}: the model has {columns} columns but its tokenizer names {columns - unnamed}; "
            "the others never reach the text",
            stacklevel=2,
        )

    def token(key: str) -> str | None:
        value = settings.get(key)
        return value["content"] if isinstance(value, dict) else value

    # The tokenizer decides what transformers drops as blank; some converted models' configs disagree with it.
    blank = labels.index(token("pad_token")) if token("pad_token") in labels else config.get("pad_token_id")
    if config.get("blank_token_id") is not None:
        blank = config["blank_token_id"]
    if (delimiter := token("word_delimiter_token")) not in (None, "|") and " " not in labels:
        labels = [" " if label == delimiter else label for label in labels]
    if settings.get("do_lower_case"):
        labels = [label.lower() if len(label) == 1 else label for label in labels]
    if "Phoneme" in str(settings.get("tokenizer_class")):
        # This tokenizer writes a space between phonemes, without which "t ʃ" and "tʃ" would look alike.
        labels = [
            label if is_special_label(label) or label in (" ", "|") else " " + label for label in labels
        ]
    return Labels(labels, blank if blank in range(columns) else None)
