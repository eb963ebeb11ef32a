import os
import secrets
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from lmdecode import InputError
from lmdecode.transcription import runs
from lmdecode.transcription.cluster import connected, map_batches

TOKEN = secrets.token_hex(32)
"""One for all tests, since Ray keeps the first that a process reads."""


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", TOKEN)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    # At their usual low priority, the workers would starve beside the other tests.
    monkeypatch.setenv("RAY_worker_niceness", "0")


def wait_for(condition, process):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.25)
    return found


@pytest.fixture
def cluster():
    """Two nodes with one CPU each."""
    memory = 100 << 20
    with connected("local", num_cpus=1, object_store_memory=memory) as ray:
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        # As in ray.cluster_utils, whose own head node would send a report that reporting is off.
        address = ray.get_runtime_context().gcs_address
        ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
        node = Node(RayParams(gcs_address=address, num_cpus=1, object_store_memory=memory, **ports))
        try:
            assert [entry["NodeManagerAddress"] for entry in ray.nodes()] == ["127.0.0.1"] * 2
            yield address
        finally:
            node.kill_all_processes(check_alive=False)


def open_if_read(pipe):
    try:
        return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return None


def test_two_nodes_give_the_output_of_one_process_though_workers_are_killed(
    cli, cluster, line_model, scribble, pages, arpa, tmp_path
):
    from ray._private.state import actors

    def workers():
        return [
            actor
            for actor in actors().values()
            if "_Worker" in actor["ActorClassName"] and actor["State"] == "ALIVE"
        ]

    for index in range(12):
        scribble(index).save(pages / f"{index}.png")
    (pages / "3.png").write_text("no image")
    command = ["transcribe", pages, "--model", line_model, "--lm", arpa, "--confidence", "--batch-size", "2"]
    alone = cli(*command, "--format", "jsonl")

    # A pipe in the place of one image holds a worker in the middle of its batch.
    (pages / "9.png").rename(tmp_path / "9.png")
    os.mkfifo(pages / "9.png")
    out = tmp_path / "out.jsonl"
    command += ["--ray", cluster, "-o", out, "--emissions", tmp_path / "e"]
    with subprocess.Popen(
        [sys.executable, "-m", "lmdecode", *command], stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            pipe = wait_for(lambda: open_if_read(pages / "9.png"), run)
            wait_for(lambda: len(workers()) == 2, run)
            assert len({worker["Address"]["NodeID"] for worker in workers()}) == 2
            (tmp_path / "9.png").replace(pages / "9.png")
            for worker in workers():
                os.kill(worker["Pid"], signal.SIGKILL)
            os.close(pipe)
            notices = run.communicate(timeout=600)[1]
        finally:
            run.kill()
    assert (run.returncode, out.read_text()) == (2, alone.out)
    assert alone.out.count("\n") == 13
    assert "3.png: not an image" in notices
    assert notices.count("language models: toy.arpa") == 1
    assert cli("decode", tmp_path / "e", "--greedy").out.count("\n") == 11 + 5


def test_a_local_cluster_reports_nothing_and_asks_no_metadata_service(monkeypatch):
    import ray
    from ray._common.usage import usage_lib

    seen = []

    def start(*_, **__):
        """What the head node does first."""
        usage_lib.get_cluster_config_to_report(str(Path.home() / "ray_bootstrap_config.yaml"))
        seen.append(usage_lib.usage_stats_enabled())

    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: seen.append("asked"))
    monkeypatch.setattr(ray, "init", start)
    home = Path.home()
    with connected("local"):
        assert Path.home() == home
    assert seen == [False]


@pytest.mark.parametrize(
    ("arguments", "address"),
    [
        ("clips --ray", "local"),
        ("--ray clips", "local"),
        ("--ray auto clips", "auto"),
        ("clips --ray=head:6379", "head:6379"),
        ("clips --ray 127.0.0.1:6379 --greedy", "127.0.0.1:6379"),
    ],
)
def test_the_address_is_optional(cli, clips, monkeypatch, arguments, address):
    asked = []
    monkeypatch.setattr(runs, "map_batches", lambda _, __, where, **___: asked.append(where) or [])
    monkeypatch.chdir(clips(1).parent)
    assert cli("transcribe", *arguments.split()).status == 0
    assert asked == [address]


def test_a_batch_that_kills_every_worker_is_given_up(monkeypatch):
    monkeypatch.setattr("lmdecode.transcription.cluster.MAX_RETRIES", 1)
    small = partial(connected, num_cpus=1, object_store_memory=100 << 20)
    monkeypatch.setattr("lmdecode.transcription.cluster.connected", small)
    with pytest.raises(InputError, match="tried 2 times"):
        list(map_batches(partial(partial, os._exit), [1], "local"))
