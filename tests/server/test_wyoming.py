"""Home Assistant's protocol, driven by the real `wyoming` client."""

import asyncio
import socket

import numpy as np
import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import Event
from wyoming.info import Describe, Info

from lmdecode import InputError, Recognizer
from tests.server.tones import RATE, pcm, tones


def talk(server, *turns):
    """For each list of events that is sent on one connection, those that come back."""

    async def converse():
        replies = []
        async with asyncio.timeout(120), AsyncClient.from_uri(server.server.wyoming_url) as client:
            for events in turns:
                for event in events:
                    await client.write_event(event if isinstance(event, Event) else event.event())
                replies.append([await client.read_event()])
                while replies[-1][-1].type not in ("info", "transcript-stop", "error"):
                    replies[-1].append(await client.read_event())
        return replies

    return asyncio.run(converse())


def command(content, width=2, channels=1, **hints):
    chunks = [content[at : at + 2047] for at in range(0, len(content), 2047)]
    layout = RATE, width, channels
    return [Transcribe(**hints), AudioStart(*layout), *(AudioChunk(*layout, c) for c in chunks), AudioStop()]


def transcript(events):
    return next(event.data["text"] for event in events if event.type == "transcript")


def test_names_and_terms_are_hotwords_of_one_command(serve):
    sound = pcm(tones("the c?t and the d?g"))
    hinted = command(sound, language="en-GB", transcript_names=["Cot"], transcript_terms=["dog"])
    [info], first, second = talk(serve(wyoming="0"), [Describe()], hinted, command(sound))
    [program] = Info.from_event(info).asr
    assert program.supports_transcript_streaming and "en" in program.models[0].languages
    assert (transcript(first), transcript(second)) == ("the Cot and the dog", "the cat and the dag")


def test_text_comes_while_it_is_spoken(serve, network, speech):
    [events] = talk(serve(wyoming="0"), command(pcm(speech)))
    types = [event.type for event in events]
    assert types[0] == "transcript-start" and types[-2:] == ["transcript", "transcript-stop"]
    partial = [event.data["text"] for event in events if event.type == "transcript-chunk"]
    assert len(partial) > 1 and 0 < len(partial[0]) < len(partial[-1])
    recognizer = Recognizer(network)
    stream = recognizer.stream(recognizer.decoder([]), step=2.0)
    stream.push(pcm(speech))
    assert partial[-1] == transcript(events) == stream.finish().text


def test_other_widths_and_channels(serve):
    samples = tones("the lights are on")
    wide = np.repeat((samples * 2**31).astype("<i4"), 2).tobytes()
    narrow = (samples * 127 + 128).round().astype(np.uint8).tobytes()
    replies = talk(serve(wyoming="0"), command(wide, 4, 2), command(narrow, 1))
    assert list(map(transcript, replies)) == ["the lights are on"] * 2


def test_faults_end_only_their_own_connection(serve):
    server = serve(wyoming="0")
    for event, cause in [
        (AudioStart(0, 2, 1), "rate"),
        (AudioStart(RATE, 9, 1), "1 to 4 bytes"),
        (Event("audio-chunk", {"rate": "fast"}), "whole numbers"),
        (Transcribe(language="/etc/de.arpa"), "is not a language"),
        (Transcribe(transcript_names=["a"] * 5001), "over 5,000 keywords"),
        (Event("transcribe", {"transcript_terms": "lamp"}), "lists of strings"),
    ]:
        [[error]] = talk(server, [event])
        assert error.type == "error" and cause in error.data["text"]
    host, port = server.server.wyoming_url.removeprefix("tcp://").split(":")
    for line, answer in [
        (b'{"type": "audio-chunk", "payload_length": 9000000000}\n', b"send smaller ones"),
        (b"[1]\n", b"not an event"),
        (b'POST / HTTP/1.1\r\n\r\n{"type": "describe"}\n', b""),  # as another site's page could send it
    ]:
        with socket.create_connection((host, int(port)), 60) as raw:
            raw.sendall(line)
            told = raw.makefile("rb").read()
        assert answer in told and b"info" not in told
    assert transcript(*talk(server, command(pcm(tones("the lights are on"))))) == "the lights are on"


def test_it_stays_on_loopback_and_needs_a_speech_model(serve, print_model):
    assert serve(wyoming="0", token="secret").server.wyoming_url.startswith("tcp://127.0.0.1:")
    with pytest.raises(InputError, match="--wyoming takes a port"):
        serve(wyoming="kitchen")
    with pytest.raises(InputError, match="--wyoming is for speech"):
        serve(wyoming="0", model=print_model)


def test_sound_gathers_while_the_worker_is_busy(serve, network, speech, monkeypatch):
    server, turns = serve(wyoming="0"), []
    worker = server.server.service.worker
    run = worker.run

    async def after_another_job(job, step):
        turns.append(step)
        await asyncio.sleep(0.3)
        return await run(job, step)

    talk(server, [Describe()])
    monkeypatch.setattr(worker, "run", after_another_job)
    assert transcript(*talk(server, command(pcm(speech))))
    assert len(turns) < 2 * len(speech) / RATE
