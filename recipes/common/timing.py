"""The cost of an option."""

import gc
import time
from collections.abc import Callable


def best_seconds(*calls: Callable[[], object], runs: int = 7) -> list[float]:
    """The least CPU time of each call. They take turns, so that a busy moment slows them all alike."""

    def seconds(call: Callable[[], object]) -> float:
        gc.collect()
        start = time.process_time()
        call()
        return time.process_time() - start

    rounds = [list(map(seconds, calls)) for _ in range(runs)]
    return [min(times) for times in zip(*rounds, strict=True)]
