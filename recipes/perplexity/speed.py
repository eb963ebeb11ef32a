"""Time `lm train` against KenLM's tools, which are on the PATH: python -m recipes.perplexity.speed DATA"""

import argparse
import filecmp
import os
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from shlex import quote

from lmdecode.lm import read_text

OURS = f"{quote(sys.executable)} -m lmdecode lm train --order 4"
# build_binary reads from a pipe, so that KenLM is not charged for storing the ARPA file.
RUNS = {
    "`lmplz -S 1G`, `build_binary`": "lmplz -o 4 -S 1G -T . <all.txt | build_binary /dev/stdin kenlm.bin",
    "`lmplz -S 6G`, `build_binary`": "lmplz -o 4 -S 6G -T . <all.txt | build_binary /dev/stdin kenlm.bin",
    "`lm train`": f"{OURS} all.txt -o all.bin",
    "`lm train --memory 256M`": f"{OURS} all.txt -o spilled.bin --memory 256M",
    "`lm train`, a tenth of the text": f"{OURS} tenth.txt -o tenth.bin",
    "`lm train`, ten times the text": f"{OURS} tenfold.txt -o tenfold.bin",
}


def measure(command: str, folder: Path) -> tuple[float, float, float]:
    """Elapsed seconds, CPU seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(f"cd {quote(str(folder))} && ({command}) >log.txt 2>&1", shell=True)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed; see {folder / 'log.txt'}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/perplexity"))
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    folder = arguments.work
    folder.mkdir(parents=True, exist_ok=True)
    for name, step in (("all.txt", 1), ("tenth.txt", 10)):
        lines = islice(read_text(arguments.data / "text/en-books.txt.xz"), 0, None, step)
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    # Each copy has its own words, so the n-grams and the vocabulary grow tenfold too, as in no real text.
    with (folder / "tenfold.txt").open("w", encoding="utf-8") as file:
        for copy in range(10):
            with (folder / "all.txt").open(encoding="utf-8") as text:
                while block := text.read(1 << 20):
                    file.write(block.replace(" ", f"{copy} ").replace("\n", f"{copy}\n"))

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rounds = [[measure(command, folder) for command in RUNS.values()] for _ in range(arguments.repeats)]
    print("| | Elapsed (s) | CPU (s) | Peak memory (MB) |\n|---|--:|--:|--:|")
    for name, results in zip(RUNS, zip(*rounds, strict=True), strict=True):
        elapsed, cpu, memory = map(statistics.median, zip(*results, strict=True))
        print(f"| {name} | {elapsed:.2f} | {cpu:.2f} | {memory:,.0f} |")
    same = filecmp.cmp(folder / "all.bin", folder / "spilled.bin", shallow=False)
    print(f"\nWith --memory 256M the file is {'the same' if same else 'DIFFERENT'}.")


if __name__ == "__main__":
    main()
