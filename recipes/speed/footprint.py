"""How soon a new process is ready to decode, and how much memory it takes besides the mapped LM."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Footprint(NamedTuple):
    load_seconds: float
    """Wall time from the start of `Decoder(...)` to the end of the first utterance."""
    import_seconds: float
    megabytes: float
    """The peak of the process's anonymous memory, Python and NumPy included. It needs Linux's /proc."""


def watch(module: str, *arguments: object) -> tuple[Any, float]:
    """Run a module in a new process. Returns the JSON that it prints, and its peak of anonymous megabytes."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        peak = 0
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("RssAnon"))])
            time.sleep(0.005)
        output, _ = child.communicate()
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return json.loads(output), peak * 1024 / 1e6


def measure_footprint(labels: Path, lm: Path, emissions: Path) -> Footprint:
    seconds, megabytes = watch(__name__, labels, lm, emissions)
    return Footprint(*seconds, megabytes)


def _decode_all(labels: str, lm: str, emissions: str) -> None:
    started = time.perf_counter()
    import numpy as np

    from lmdecode import Decoder

    import_seconds = time.perf_counter() - started
    with np.load(emissions) as archive:
        first = archive[archive.files[0]]
        started = time.perf_counter()
        decoder = Decoder(json.loads(Path(labels).read_text("utf-8")), lm)
        decoder.decode(first)
        load_seconds = time.perf_counter() - started
        for name in archive.files:
            decoder.decode(archive[name])
    print(json.dumps([load_seconds, import_seconds]))


if __name__ == "__main__":
    _decode_all(*sys.argv[1:])
