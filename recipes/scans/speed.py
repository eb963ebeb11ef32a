"""What the LM adds to the time of a scan, on the second page of each collection."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lmdecode
from recipes.common.timing import best_seconds
from recipes.scans.common import recognize, recognizer
from recipes.scans.run import DEV, TEST, engine


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    scans = [parser.parse_args().data / "collections" / name / "02.jpg" for name in DEV + TEST]
    model, start = recognizer(), time.process_time()
    decoder = model.decoder("french")
    print(f"loading the LM, once: {time.process_time() - start:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        saved = [Path(folder) / name for name in DEV + TEST]
        pairs = [
            (seconds(partial(recognize, [scan], target)), seconds(partial(engine(), str(scan))))
            for scan, target in zip(scans, saved, strict=True)
        ]
        lines = [line.emissions for line in lmdecode.read_utterances(saved)]
    ours, theirs = (sum(times) / len(scans) for times in zip(*pairs, strict=True))
    [search] = best_seconds(lambda: [decoder.decode(line).words for line in lines], runs=3)
    search /= len(scans)
    print(
        f"a page: RapidOCR {theirs:.2f} s, greedy {ours:.2f} s, search {search:.3f} s or {search / ours:.1%}"
    )


if __name__ == "__main__":
    main()
