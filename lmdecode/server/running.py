"""A server's life: its sockets, its start, and an end that loses nothing."""

import asyncio
import logging
import re
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Self

import uvicorn

from lmdecode.datasets.fingerprints import option_values
from lmdecode.errors import InputError
from lmdecode.server import limits
from lmdecode.server.app import build_app
from lmdecode.server.guard import is_loopback
from lmdecode.server.models import Hints, Models
from lmdecode.server.programs import assistants
from lmdecode.server.refusals import Discretion
from lmdecode.server.service import Service
from lmdecode.server.worker import notices_to_jobs
from lmdecode.server.workplace.views import Workplace, check_name
from lmdecode.storage.files import paths_among
from lmdecode.transcription.options import Options

LOOPBACK = "127.0.0.1"
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that none is closed as they reuse it."""

logger = logging.getLogger(__name__)


class Server:
    """It listens from when it is made, and answers while `run` lasts. Close it, or use it in a `with`."""

    def __init__(
        self,
        collection: Path | None,
        options: Options,
        *,
        host: str = LOOPBACK,
        port: int = 0,
        token: str | None = None,
        wyoming: str | None = None,
    ) -> None:
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise InputError("--token is one word of letters, digits and signs, which a header can carry")
        if token is None and not is_loopback(host):
            raise InputError(f"--host {host!r} lets other machines in; add --token with a long secret")
        if collection:
            check_name(collection)
        with ExitStack() as stack:
            self._listener = stack.enter_context(_listen(host, port, "--port"))
            self._wyoming = None
            if wyoming is not None:
                self._wyoming = stack.enter_context(_listen(*_wyoming_address(wyoming), "--wyoming"))
            self.service = _service(collection, options, hears=wyoming is not None)
            stack.callback(self.service.worker.close)
            self._workplace = collection and stack.enter_context(Workplace(collection, self.service, options))
            self._resources = stack.pop_all()
        config = uvicorn.Config(
            build_app(self.service, token, self._workplace.routes() if self._workplace else []),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=limits.STOPPING_SECONDS,
        )
        self._http = uvicorn.Server(config)
        self.url = _url("http", self._listener)
        self.wyoming_url = self._wyoming and _url("tcp", self._wyoming)

    def announcement(self) -> str:
        lines = [f"Open {self.url}/ in a browser."] if self._workplace else []
        lines.append(f"Programs take the base URL {self.url}/v1")
        if self.wyoming_url:
            lines.append(f"Wyoming is at {self.wyoming_url}")
        return "\n".join(lines)

    def run(self) -> None:
        """Until SIGTERM, Ctrl+C or `stop`."""
        with notices_to_jobs(), self._stopping_at_signals():
            asyncio.run(self._serve())

    def stop(self) -> None:
        self._http.should_exit = True

    async def _serve(self) -> None:
        async def beside(part: AbstractAsyncContextManager[None]) -> None:
            async with part:
                while not self._http.should_exit:
                    await asyncio.sleep(0.1)

        async with asyncio.TaskGroup() as tasks:
            if self._workplace:
                tasks.create_task(beside(self._workplace.reading.going_on()))
            if self._wyoming:
                tasks.create_task(beside(assistants.listening(self.service, self._wyoming)))
            await self._http.serve([self._listener])

    @contextmanager
    def _stopping_at_signals(self) -> Iterator[None]:
        """uvicorn raises a signal again once it has stopped, which would end the process before the rest."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        before = {number: signal.signal(number, lambda *_: self.stop()) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _service(collection: Path | None, options: Options, *, hears: bool) -> Service:
    models = Models(options)
    if hears:
        if not models.reads("audio"):
            raise InputError("--wyoming is for speech, but the --model reads images; leave one of them out")
        models.for_speech(Hints())  # Home Assistant would not wait for it
    return Service(models, Discretion(paths_among([collection, *option_values(options)])))


def _wyoming_address(text: str) -> tuple[str, int]:
    host, _, port = text.removeprefix("tcp://").rpartition(":")
    if not (port.isascii() and port.isdecimal() and int(port) < 1 << 16):
        raise InputError(f"--wyoming takes a port such as 10300, or HOST:PORT; not {text!r:.60}")
    host = host.strip("[]") or LOOPBACK
    if not is_loopback(host):
        logger.warning("Wyoming has no token, so anyone who can reach %s may have speech transcribed", text)
    return host, int(port)


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; choose another {flag}") from None
    # Connections inherit it. Without it, the body of a reply waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(scheme: str, listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{port}"
