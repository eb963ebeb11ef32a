"""One case of scaling.py, in a process of its own so that its memory can be watched."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from lmdecode import Decoder, read_json
from recipes.common.timing import best_seconds

PERIOD = 18_000


def run(folder: Path, lm: str, beam: int, inputs: int, frames: int) -> dict[str, float]:
    """Decode `inputs` utterances, spread over test-other; or with `frames`, one input of that length."""
    with np.load(folder / "test-other.npz") as archive:
        names = archive.files
        if frames:
            # Longer inputs repeat these frames, so that every length is as hard to decode.
            part = np.concatenate([archive[name] for name in names[::50]])[:PERIOD]
            batch = [np.resize(part, (frames, part.shape[1]))]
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
