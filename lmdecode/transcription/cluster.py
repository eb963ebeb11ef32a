"""Running batches on Ray Data, with whatever they need loaded once a worker."""

import logging
import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from lmdecode.errors import InputError, MissingExtraError, needs_extra

Batch = TypeVar("Batch")
Outcome = TypeVar("Outcome")

LOCAL = "local"
MAX_RETRIES = 8
"""Ray Data would retry for ever. One death of a worker can use up several, until Ray is sure of it."""
_HOMES = ("HOME", "USERPROFILE")

logger = logging.getLogger(__name__)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextmanager
def connected(address: str, **local_options: Any) -> Iterator[Any]:
    """The `ray` module, joined to the cluster at `address`, or to a new one on loopback for "local"."""
    if address.startswith("ray://"):
        raise InputError(
            f"{address}: Ray Data does not run through Ray Client; run lmdecode on a node of the cluster, "
            "with --ray auto"
        )
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal"),
    }
    if address == LOCAL:
        # Despite its name, this is what binds Ray to loopback on any system. Ray reads it on import.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with _environment(settings), tempfile.TemporaryDirectory(prefix="lmdecode-") as home:
        with needs_extra("ray", "--ray"):
            import ray
            import ray.data
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if address == LOCAL:
                # Even with usage reporting off, a head node asks the cloud providers' metadata services where
                # it runs, unless it finds this file in its home folder. The workers get the real home back.
                (Path(home) / "ray_bootstrap_config.yaml").write_text("{}\n")
                with _environment(dict.fromkeys(_HOMES, home)):
                    ray.init(LOCAL, include_dashboard=False, **quiet, **local_options)
            else:
                ray.init(address, **quiet)
        except Exception as error:  # Ray raises the base class when a node does not come up
            if address != LOCAL and isinstance(error, ConnectionError | ValueError):
                raise InputError(
                    f"{address}: found no Ray cluster there; start one with `ray start --head`, "
                    "or give --ray no address to run on this machine"
                ) from error
            raise OSError(f"Ray did not start ({error}); on a busy machine, try again") from error
        try:
            yield ray
        finally:
            ray.shutdown()


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.held: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        level = logging.INFO if getattr(record, "notice", False) else record.levelno
        self.held.append((level, record.getMessage()))


class _Worker:
    """Sends notices and errors of input back as values, for the driver to show as one process would."""

    def __init__(self, make: bytes, folder: str, homes: dict[str, str]) -> None:
        os.environ.update(homes)
        with suppress(OSError):  # a node without the driver's folder can still read absolute paths
            os.chdir(folder)
        self.make, self.work = make, None
        self.notices = _Notices()
        library = logging.getLogger("lmdecode")
        library.addHandler(self.notices)
        library.setLevel(logging.INFO)
        warnings.showwarning = lambda message, *_, **__: library.warning("%s", message)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        outcome, failure = None, None
        try:
            work = self.work = self.work or pickle.loads(self.make)()
            outcome = work(pickle.loads(row["batch"]))
        except (InputError, MissingExtraError) as error:
            failure = error
        notices, self.notices.held = self.notices.held, []
        return {"outcome": pickle.dumps((outcome, failure, notices))}


def map_batches(
    make: Callable[[], Callable[[Batch], Outcome]],
    batches: Sequence[Batch],
    address: str,
    *,
    threads: int = 1,
    gpu: bool = False,
) -> Iterator[Outcome]:
    """The outcomes of the batches, in order. A worker that dies is replaced, and its batches run again."""
    if not batches:
        return
    with connected(address) as ray:
        resources = ray.cluster_resources()
        needs = {"CPU": threads, **({"GPU": 1} if gpu else {})}
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        room = sum(int(min(node.get(name, 0) // need for name, need in needs.items())) for node in nodes)
        if not room:
            raise InputError(
                f"no node of the Ray cluster has {threads} CPUs{' and a GPU' if gpu else ''} for a worker "
                f"(in all: {resources.get('CPU', 0):g} CPUs, {resources.get('GPU', 0):g} GPUs); "
                "change --threads or --device"
            )
        workers = min(room, len(batches))
        logger.info("Ray nodes: %d; workers: %d", len(nodes), workers)
        _configure(ray.data.DataContext.get_current())
        homes = {name: os.environ[name] for name in _HOMES if name in os.environ and address == LOCAL}
        rows = [{"batch": pickle.dumps(batch)} for batch in batches]
        outcomes = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            _Worker,
            fn_constructor_args=(pickle.dumps(make), str(Path.cwd()), homes),
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=threads,
            num_gpus=int(gpu),
            max_task_retries=MAX_RETRIES,
        )
        said: set[str] = set()
        for block in _blocks(ray, outcomes):
            for packed in block["outcome"].to_pylist():
                outcome, failure, notices = pickle.loads(packed)
                for level, message in notices:
                    if message not in said:
                        said.add(message)
                        logger.log(level, "%s", message)
                if failure is not None:
                    raise failure
                yield outcome


def _blocks(ray: Any, outcomes: Any) -> Iterator[Any]:
    try:
        yield from outcomes.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow")
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
        raise InputError(
            f"a batch was tried {MAX_RETRIES + 1} times, and its Ray worker died each time, perhaps for "
            "lack of memory; go on with --resume, and a smaller --batch-size or more --threads a worker"
        ) from error


def _configure(context: Any) -> None:
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    for handler in logging.getLogger("ray.data").handlers:
        if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
            handler.setLevel(logging.ERROR)
