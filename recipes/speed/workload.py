"""One case of scaling.py, in a process of its own so that its memory can be watched."""

import itertools
import json
import sys
import time
from pathlib import Path

import numpy as np

from lmdecode import Decoder
from lmdecode.formats.files import read_json
from recipes.common.timing import best_seconds


def run(folder: Path, lm: str, beam: int, inputs: int, frames: int) -> dict[str, float]:
    """Decode `inputs` utterances, spread over test-other; or with `frames`, one input of that length."""
    with np.load(folder / "test-other.npz") as archive:
        names = archive.files
        if frames:
            batch, done = [np.empty((frames, archive[names[0]].shape[1]), np.float16)], 0
            utterances = itertools.cycle(names)
            while done < frames:
                part = archive[next(utterances)][: frames - done]
                batch[0][done : done + len(part)] = part
                done += len(part)
        else:
            batch = [archive[name] for name in names[:: len(names) // inputs][:inputs]]
    start = time.process_time()
    # A wide threshold, so that the beam size is what limits the search.
    decoder = Decoder(read_json(folder / "labels.json"), lm, beam_size=beam, beam_threshold=30)
    decoder.decode(batch[0][:10])
    load = time.process_time() - start
    (decode,) = best_seconds(lambda: decoder.decode_batch(batch, threads=1), runs=3)
    return {"load": load, "decode": decode, "input": sum(matrix.nbytes for matrix in batch) / 1e6}


if __name__ == "__main__":
    print(json.dumps(run(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))))
