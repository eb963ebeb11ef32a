"""The folder for files that are slow to make, and can be made again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`LMDECODE_CACHE`, or the system's usual place, such as ~/.cache/lmdecode. It may not exist yet.

    Write into it with `atomic_file`, since runs share it, and carry on if it cannot be written.
    """
    chosen = os.environ.get("LMDECODE_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("lmdecode", appauthor=False)
