"""One writer at a time for a file or folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, hidden_beside

_PROBE_SECONDS = 0.5
"""A run waits this long for a folder's lock, which another may hold only to look."""


@contextmanager
def locked(path: StrPath, *, folder: bool = False, alone: bool = True) -> Iterator[None]:
    """Hold `path` against other runs, or refuse if one holds it. A run that is killed lets go at once.

    The lock is a hidden file beside `path`, or inside it if it is a `folder`. A run that wants a folder
    `alone` is also refused while another holds a file of it.
    """
    from filelock import FileLock, Timeout

    target = Path(path).expanduser().resolve()
    name = target / ".lmdecode.lock" if folder else hidden_beside(target, "lock")
    made = [parent for parent in name.parents if not parent.exists()]
    lock = FileLock(name, timeout=_PROBE_SECONDS if folder else 0)
    try:
        name.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path}: another run is writing it; wait for that one to end, or write to another place"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    try:
        for other in target.glob(".*.lock") if folder and alone else ():
            if other != name:
                with locked(target / other.name[1 : -len(".lock")]):
                    pass
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead
            name.unlink()
        lock.release()
        with suppress(OSError):  # only folders that stayed empty go
            for parent in made:
                parent.rmdir()


@contextmanager
def locked_within(folder: Path, name: str) -> Iterator[None]:
    """Hold one name in a folder. Such runs may share the folder, but not with one that holds it all."""
    with locked(folder / name.replace("/", "_")):
        with locked(folder, folder=True, alone=False):
            pass
        yield
