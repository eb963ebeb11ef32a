"""Opening and writing the files that hold n-gram models."""

import bz2
import gzip
import hashlib
import lzma
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from lmdecode import _core, pretrained
from lmdecode.errors import InputError
from lmdecode.storage.cache import cache_folder
from lmdecode.storage.files import StrPath, atomic_file, plain_suffix, reading, write_text

_BINARY = b"mmap lm "
_GIT_LFS = b"version https://git-lfs"
# A model goes by its first bytes, because names such as lm.bin and model.lm say nothing.
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
# The same model gives the same bytes, so a gzip file gets no name or date.
_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".xz": partial(lzma.open, mode="wb"),
    ".bz2": partial(bz2.open, mode="wb"),
}
_CHUNK_BYTES = 1 << 20


def open_model(path: StrPath) -> _core.NgramModel:
    """The native model of a KenLM binary, which is mapped, or of an ARPA file."""
    if _first_bytes(path).startswith(_BINARY):
        return _core.map_ngram_model(Path(path), _shown(path))
    if Path(path).resolve().is_relative_to(pretrained.FOLDER.resolve()):
        return _open_bundled(Path(path))
    return read_arpa(path).model(_shown(path))


def _open_bundled(path: Path) -> _core.NgramModel:
    """Unpacking takes seconds and mapping takes none, so the binary is kept in the cache folder."""
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    binary = cache_folder() / "ngrams" / f"{path.name.partition('.')[0]}-{digest}.bin"
    with suppress(InputError, OSError):  # not made yet, or cut short
        return _core.map_ngram_model(binary, _shown(path))
    tables = read_arpa(path)
    with suppress(InputError, OSError):  # the cache cannot be written
        binary.parent.mkdir(parents=True, exist_ok=True)
        with writing_model(binary, tokenizer=None) as file:
            _core.write_probing(tables, file)
        return _core.map_ngram_model(binary, _shown(path))
    return tables.model(_shown(path))


def read_arpa(path: StrPath) -> _core.NgramTables:
    """The native tables of an ARPA file, plain or compressed."""
    start = _first_bytes(path)
    if start.startswith(_BINARY):
        raise InputError(f"{path}: a KenLM binary, but this needs the model's ARPA file")
    if start.startswith(_GIT_LFS):
        raise InputError(f"{path}: a Git LFS pointer, not the model; fetch it with `git lfs pull`")
    open_file = next((opens for magic, opens in _DECOMPRESSORS.items() if start.startswith(magic)), open)
    reader = _core.ArpaReader(_shown(path))
    with reading(path), open_file(path, "rb") as file:
        if file.peek(len(_BINARY)).startswith(_BINARY):
            raise InputError(f"{path}: a compressed KenLM binary; decompress it, so that it can be mapped")
        while chunk := file.read(_CHUNK_BYTES):
            reader.feed(chunk)
    tables = reader.finish()
    for message in reader.warnings:
        warnings.warn(message, stacklevel=2)
    return tables


def is_binary_name(path: StrPath) -> bool:
    """Whether a model that is written to `path` is to be a binary, and not an ARPA file."""
    if Path(path).suffix.lower() in (".bin", ".binary", ".klm"):
        return True
    if plain_suffix(path) in (".arpa", ".lm"):
        return False
    raise InputError(
        f"{path}: end the name with .bin for a KenLM binary, or with .arpa, .arpa.gz or .arpa.xz for ARPA"
    )


@contextmanager
def writing_model(path: StrPath, *, tokenizer: str | None) -> Iterator[IO[bytes]]:
    """Yield a file that becomes the model at `path`, with its tokenizer if any, when the block succeeds."""
    compress = _COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)
    try:
        with atomic_file(path) as temporary:
            with temporary.open("wb") as plain, compress(plain) as file:
                yield file
            if tokenizer:
                write_text(tokenizer_path(path), tokenizer)
        if not tokenizer:
            tokenizer_path(path).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def describe(path: StrPath, counts: Sequence[int]) -> str:
    listed = ", ".join(f"{count:,} {n}-grams" for n, count in enumerate(counts, 1))
    return f"{path} ({Path(path).stat().st_size / 1e6:,.2f} MB): {listed}"


def tokenizer_path(model: StrPath) -> Path:
    """Where a subword model keeps its tokenizer."""
    return Path(model).with_name(Path(model).name + ".tokenizer.json")


def spelling_path(model: StrPath) -> Path:
    """Where a language's word list keeps the character n-gram that spells other words."""
    return Path(model).with_name(Path(model).name + ".spelling")


def _first_bytes(path: StrPath) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(len(_GIT_LFS))


def _shown(path: StrPath) -> str:
    return str(path).encode(errors="replace").decode()
