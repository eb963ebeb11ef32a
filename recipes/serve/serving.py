"""`lmdecode serve` in a process of its own, on a free port of loopback."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Served(NamedTuple):
    url: str
    process: subprocess.Popen[str]

    def megabytes(self) -> float:
        """Its resident memory. For Linux."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(*arguments: object) -> Iterator[Served]:
    """It is stopped with SIGTERM."""
    command = [sys.executable, "-m", "lmdecode", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (address := re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())):
                raise RuntimeError("the server did not start")
            yield Served(address[0], process)
        finally:
            process.terminate()
