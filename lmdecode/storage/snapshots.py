"""The files of a loaded model, kept so that it can be saved whatever has become of their names."""

import os
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError

_CHUNK_BYTES = 1 << 20


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class Snapshot:
    """Holds the files open, so one that is renamed, replaced or deleted can still be read.

    Windows lets nobody do that to an open file, so there they are opened again when needed.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._held: dict[Path, tuple[int | None, tuple[int, int]]] = {}
        for path in files:
            with suppress(PermissionError):  # what cannot be read was not loaded either
                number = None if os.name == "nt" else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                if number is not None:
                    weakref.finalize(self, os.close, number)
                self._held[path] = number, _stamp(path.stat() if number is None else os.fstat(number))

    @classmethod
    def of_model(cls, folder: Path) -> "Snapshot":
        """A network's folder, without the checkpoints and pickles that are of no use to a decoder."""
        unused = (".bin", ".pt", ".ckpt", ".h5", ".msgpack", ".onnx")
        return cls(path for path in folder.glob("[!.]*") if path.is_file() and path.suffix not in unused)

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (list(self._held),)

    def copy_to(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for path, (number, stamp) in self._held.items():
            with path.open("rb") if number is None else open(number, "rb", closefd=False) as source:
                if _stamp(os.fstat(source.fileno())) != stamp:
                    raise InputError(
                        f"{path}: was overwritten after it was loaded, so the model in use can no longer be "
                        "saved; load it again"
                    )
                with (folder / path.name).open("wb") as copy:
                    # Threads and forked processes share a descriptor's position, so none is used.
                    for offset in range(0, stamp[0], _CHUNK_BYTES):
                        copy.write(
                            source.read(_CHUNK_BYTES)
                            if number is None
                            else os.pread(number, _CHUNK_BYTES, offset)
                        )
