"""The folder in which pyctcdecode saves a decoder, as the hub's "with-lm" models carry it."""

from dataclasses import dataclass
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_json, read_lines

ALPHABET = "alphabet.json"
LM_FOLDER = "language_model"
ATTRIBUTES = "attrs.json"
UNIGRAMS = "unigrams.txt"
HUB_PATTERNS = (ALPHABET, f"{LM_FOLDER}/*")


@dataclass(frozen=True)
class SavedLM:
    path: Path
    """The KenLM file."""
    alpha: float
    """Its weight, in natural log."""
    beta: float
    """The bonus a word."""
    unk_score_offset: float
    score_boundary: bool
    unigrams_path: Path

    def unigrams(self) -> list[str] | None:
        """The word list, or None if it was saved without one."""
        lines = read_lines(self.unigrams_path) if self.unigrams_path.is_file() else []
        return [line.strip() for line in lines if line.strip()] or None


@dataclass(frozen=True)
class SavedDecoder:
    labels: list[str]
    """As pyctcdecode normalises them: the blank is "", and the word boundary " " or "▁"."""
    is_bpe: bool
    lm: SavedLM | None


def read_decoder_folder(folder: StrPath) -> SavedDecoder:
    path = Path(folder) / ALPHABET
    alphabet = read_json(path)
    labels = alphabet.get("labels") if isinstance(alphabet, dict) else None
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise InputError(f'{path}: expected an object with a list of "labels"')
    lm_folder = Path(folder) / LM_FOLDER
    lm = read_lm_folder(lm_folder) if lm_folder.is_dir() else None
    return SavedDecoder(labels, bool(alphabet.get("is_bpe")), lm)


def read_lm_folder(folder: StrPath) -> SavedLM:
    """The `language_model` folder alone."""
    folder = Path(folder)
    attributes = read_json(folder / ATTRIBUTES)
    others = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and path.name not in (ATTRIBUTES, UNIGRAMS)
        and not path.name.startswith((".", "__"))
    ]
    models = [path for path in others if {".arpa", ".bin", ".binary"} & set(path.suffixes)] or others
    if len(models) != 1:
        found = ", ".join(path.name for path in models) or "none"
        raise InputError(f"{folder}: expected one KenLM file beside {ATTRIBUTES}, found {found}")
    try:
        alpha, beta = float(attributes["alpha"]), float(attributes["beta"])
        offset = float(attributes.get("unk_score_offset", -10.0))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f'{folder / ATTRIBUTES}: expected the numbers "alpha" and "beta"') from error
    boundaries = bool(attributes.get("score_boundary", True))
    return SavedLM(models[0], alpha, beta, offset, boundaries, folder / UNIGRAMS)
