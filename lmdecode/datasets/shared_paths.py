"""Naming an input in something that is passed on, without the folders above it, and finding it again."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath


def shareable_path(path: Path, holder: Path | None = None, given: Iterable[Path] = ()) -> str:
    """`path` as seen from the working folder, or else from the folder `holder`, where its name will be kept.

    If it lies in neither, its name begins with the one of the `given` folders that holds it.
    """
    whole = _whole(path)
    for folder in (Path.cwd(), _whole(holder or Path()), *(_whole(each).parent for each in given)):
        # From above the home folder, the way down names its user.
        if whole.is_relative_to(folder) and folder not in Path.home().parents:
            return whole.relative_to(folder).as_posix()
    return whole.name


def _whole(path: Path) -> Path:
    """Links are not followed, as a folder of scans is often one."""
    return Path(os.path.normpath(path.expanduser().absolute()))


def found_files(written: str, holder: Path) -> list[Path]:
    """The files that a shareable path may stand for, if it is written in the file `holder`.

    It is tried from the folder of that file and from the working folder, also where those are part of it.
    """
    parts = PurePosixPath(written.replace("\\", "/")).parts
    found: dict[Path, Path] = {}
    for folder in (holder.parent, Path()):
        above = _whole(folder).parts
        starts = [0, *(count for count in range(1, len(parts)) if parts[:count] == above[-count:])]
        for path in filter(Path.is_file, (folder.joinpath(*parts[at:]) for at in starts)):
            found.setdefault(path.resolve(), path)
            break
    return list(found.values())
