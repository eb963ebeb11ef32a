"""The Wyoming protocol, by which Home Assistant sends what it hears as it is spoken."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial
from socket import socket

import numpy as np
from wyoming.asr import Transcript, TranscriptChunk, TranscriptStart, TranscriptStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info
from wyoming.ping import Pong

import lmdecode
from lmdecode import pretrained
from lmdecode.audio.memory import MAX_CHANNELS, checked_rate
from lmdecode.lm.languages.names import LANGUAGES
from lmdecode.server import limits
from lmdecode.server.models import Hints, Models
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.worker import Job
from lmdecode.text.scripts import join_words
from lmdecode.transcription.live import LiveStream
from lmdecode.transcription.network import Network

_STEP_SECONDS = 2.0
"""Between partial transcripts. A command takes two or three seconds."""
_LEAST_TURN_SECONDS, _MOST_TURN_SECONDS = 0.25, 3
"""How much sound the worker is handed at once."""
_HANGING_UP_SECONDS = 10
_BLOCK_BYTES = 1 << 16
_KNOWN_LANGUAGES = {pretrained.GRANITE: pretrained.GRANITE_LANGUAGES, pretrained.WAV2VEC2: ("en",)}
_WIDTHS = (1, 2, 3, 4)


@asynccontextmanager
async def listening(service: Service, listener: socket) -> AsyncIterator[None]:
    """Serve connections while the block lasts. At its end, commands that are being spoken are finished."""
    info = await service.worker.run(Job(), partial(_info, service.models))
    connections: dict[_Connection, asyncio.Task[None] | None] = {}

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = _Connection(service, info, reader, writer)
        connections[connection] = asyncio.current_task()
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                await connection.run(is_admitted=len(connections) <= limits.WYOMING_CONNECTIONS)
        finally:
            del connections[connection]
            writer.close()

    server = await asyncio.start_server(serve, sock=listener)
    try:
        yield
    finally:
        server.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(limits.STOPPING_SECONDS):
                while any(connection.is_hearing for connection in connections):
                    await asyncio.sleep(0.05)
        tasks = list(filter(None, connections.values()))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _info(models: Models) -> Info:
    """Home Assistant offers a model only for the languages that it lists."""
    recognizer = models.for_speech(Hints()).reader.info
    known = _KNOWN_LANGUAGES.get(recognizer.model.partition("@")[0], LANGUAGES)
    languages = [recognizer.language] if recognizer.language else list(known)
    name, maker = models.names[0], Attribution("lmdecode", "")
    model = AsrModel(name, Attribution(name.partition("/")[0], ""), True, name, None, languages)
    description, version = "CTC speech recognition with hotwords", lmdecode.__version__
    return Info(asr=[AsrProgram("lmdecode", maker, True, description, version, [model], True)])


class _LimitedReader:
    """The two calls with which `wyoming` reads an event, which itself says how long it is."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline = reader, reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > limits.WYOMING_EVENT_BYTES:
            raise Refusal(413, f"an event has over {limits.WYOMING_EVENT_BYTES:,} bytes; send smaller ones")
        return await self._reader.readexactly(size)


class _Hearing:
    """One command, from `audio-start` to `audio-stop`. Its sound gathers while the worker is busy."""

    def __init__(
        self, service: Service, hints: Hints, event: Event, tell: Callable[[str], Awaitable[None]]
    ) -> None:
        """`tell` is given the text so far whenever it changes."""
        self._service, self._hints, self._tell = service, hints, tell
        self._layout = self._rate, self._width, self._channels = _layout(event)
        self._bytes_a_second = math.prod(self._layout)
        self._waiting = bytearray()
        self._received = 0
        self._settled: list[str] = []
        self._told = ""
        self._job = Job()
        self._turns = asyncio.create_task(self._catch_up())

    async def add(self, event: Event) -> None:
        if _layout(event) != self._layout:
            raise Refusal(400, "the sound's rate, width or channels changed; send audio-start first")
        self._waiting += event.payload or b""
        self._received += len(event.payload or b"")
        if self._received > limits.WYOMING_SECONDS * self._bytes_a_second:
            raise Refusal(413, f"the sound is over {limits.WYOMING_SECONDS:,} s long; send it in parts")
        if self._turns.done() or len(self._waiting) > limits.WYOMING_EVENT_BYTES:
            await self._turns
            self._turns = asyncio.create_task(self._catch_up())

    async def finish(self) -> str:
        await self._turns
        await self._catch_up()
        text = await self._service.worker.run(self._job, partial(self._finished, self._taken()))
        await self._changed_to(text)
        return text

    def abandon(self) -> None:
        if not self._turns.cancel() and not self._turns.cancelled():
            self._turns.exception()  # nobody is left to be told of it

    async def _catch_up(self) -> None:
        while len(self._waiting) >= _LEAST_TURN_SECONDS * self._bytes_a_second:
            await self._changed_to(
                await self._service.worker.run(self._job, partial(self._heard, self._taken()))
            )

    async def _changed_to(self, text: str) -> None:
        if text != self._told:
            self._told = text
            await self._tell(text)

    def _taken(self) -> np.ndarray:
        size = min(len(self._waiting), _MOST_TURN_SECONDS * self._bytes_a_second)
        size -= size % (self._width * self._channels)
        content = bytes(self._waiting[:size])
        del self._waiting[:size]
        return _samples(content, self._width).reshape(-1, self._channels)

    # The rest runs on the worker.

    @cached_property
    def _stream(self) -> LiveStream:
        transcriber = self._service.models.for_speech(self._hints)
        assert isinstance(transcriber.reader, Network)
        return LiveStream(transcriber.reader, transcriber, self._rate, _STEP_SECONDS)

    def _heard(self, samples: np.ndarray) -> str:
        settled, tentative = self._stream.push(samples)
        self._settled += [word.text for word in settled]
        return join_words([*self._settled, *(word.text for word in tentative)])

    def _finished(self, samples: np.ndarray) -> str:
        if len(samples) > self._channels:  # fewer would be taken for channels in rows
            self._stream.push(samples)
        return self._stream.finish().text


def _layout(event: Event) -> tuple[int, int, int]:
    rate, width, channels = values = [event.data.get(name) for name in ("rate", "width", "channels")]
    if not all(type(value) is int for value in values):
        raise Refusal(400, f"{event.type} needs a rate, a width and channels, as whole numbers")
    assert isinstance(rate, int) and isinstance(width, int) and isinstance(channels, int)
    if width not in _WIDTHS or not 1 <= channels <= MAX_CHANNELS:
        raise Refusal(400, f"a sample has 1 to 4 bytes, and a sound 1 to {MAX_CHANNELS} channels")
    return checked_rate(rate, "the sound"), width, channels


def _samples(content: bytes, width: int) -> np.ndarray:
    """Little-endian integers as floats. Those of one byte are unsigned, as in a WAV file."""
    given = np.frombuffer(content, np.uint8).reshape(-1, width)
    padded = np.zeros((len(given), 4), np.uint8)
    padded[:, 4 - width :] = given ^ 0x80 if width == 1 else given
    return (padded.view("<i4") / 2**31).astype(np.float32)


def _hints(event: Event) -> Hints:
    lists = [event.data.get(name) or [] for name in ("transcript_names", "transcript_terms")]
    language = event.data.get("language") or ""
    if not all(isinstance(own, list) and all(isinstance(text, str) for text in own) for own in lists):
        raise Refusal(400, "transcript_names and transcript_terms are lists of strings")
    return Hints.checked([*lists[0], *lists[1]], "", str(language))


class _Connection:
    def __init__(
        self, service: Service, info: Info, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._service, self._info = service, info
        self._reader, self._writer = reader, writer
        self._hints = Hints()
        self._hearing: _Hearing | None = None

    @property
    def is_hearing(self) -> bool:
        return self._hearing is not None

    async def run(self, *, is_admitted: bool) -> None:
        """After an error, which the client is told, the connection ends."""
        try:
            if not is_admitted:
                raise Refusal(429, f"the server has {limits.WYOMING_CONNECTIONS} connections; try again")
            while event := await self._next():
                await self._handle(event)
        except (ConnectionError, asyncio.IncompleteReadError):
            raise
        except Exception as error:
            self._stop_hearing()
            refusal = self._service.discretion.refusal(error)
            await self._send([Error(refusal.message, str(refusal.status))])
            await self._hang_up()
        finally:
            self._stop_hearing()

    def _stop_hearing(self) -> None:
        if self._hearing:
            self._hearing.abandon()
        self._hearing = None

    async def _hang_up(self) -> None:
        """Closing with sound unread would reset the connection, and the client would miss the error."""
        self._writer.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANGING_UP_SECONDS):
                while await self._reader.read(_BLOCK_BYTES):
                    pass

    async def _next(self) -> Event | None:
        try:
            async with asyncio.timeout(limits.IDLE_SECONDS):
                event = await async_read_event(_LimitedReader(self._reader))  # type: ignore[arg-type]
        except TimeoutError:
            return None
        except (AttributeError, KeyError, TypeError, RecursionError):
            raise Refusal(400, "that is not an event of the Wyoming protocol") from None
        return event if event and isinstance(event.data, dict) else None

    async def _handle(self, event: Event) -> None:
        """An event of another type is passed over, as the protocol asks."""
        match event.type:
            case "describe":
                await self._send([self._info])
            case "ping":
                await self._send([Pong(event.data.get("text"))])
            case "transcribe":
                self._hints = _hints(event)
            case "audio-start":
                await self._start(event)
            case "audio-chunk":
                await (self._hearing or await self._start(event)).add(event)
            case "audio-stop":
                await self._finish()

    async def _start(self, event: Event) -> _Hearing:
        self._stop_hearing()
        hearing = _Hearing(
            self._service, self._hints, event, lambda text: self._send([TranscriptChunk(text)])
        )
        self._hearing = hearing
        await self._send([TranscriptStart(language=self._hints.language)])
        return hearing

    async def _finish(self) -> None:
        text = await self._hearing.finish() if self._hearing else ""
        await self._send([Transcript(text, language=self._hints.language), TranscriptStop()])
        self._hearing, self._hints = None, Hints()

    async def _send(self, messages: Sequence[Eventable]) -> None:
        async with asyncio.timeout(limits.IDLE_SECONDS):
            for message in messages:
                await async_write_event(message.event(), self._writer)
