import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("LMDECODE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SLOW_FILES = ("test_ray.py", "test_train_command.py", "test_sanitizers.py")


def pytest_collection_modifyitems(items):
    """Slow files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


def unavailable(reason):
    """Skip, except in CI, where every test must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and KenLM files."""
    if not DATA.is_dir():
        unavailable(f"no data folder at {DATA}; set LMDECODE_DATA")
    return DATA


@pytest.fixture(scope="session")
def hub():
    """hub(name) returns the name once that model is known to be reachable or cached."""

    def reach(name):
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(name, "config.json")
        except Exception as error:
            unavailable(f"cannot get {name} from the model hub: {type(error).__name__}")
        return name

    return reach


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """cli("score", a, b) runs the command in this process."""
    import logging

    from lmdecode.cli.app import main

    def run(*arguments):
        logger = logging.getLogger("lmdecode")
        before = logger.handlers, logger.level, logger.propagate
        capsys.readouterr()
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
        finally:
            logger.handlers, logger.propagate = before[0], before[2]
            logger.setLevel(before[1])
        sys.stdout.flush()
        return Outcome(status, *capsys.readouterr())

    return run
