"""A warm request's time beside the library's, and with --load, many clients at once."""

import argparse
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import openai

from lmdecode import Recognizer, pretrained, read_manifest
from recipes.serve.serving import Served, serving

MODEL, LM = pretrained.WAV2VEC2, "english"
CLIPS, ROUNDS, CLIENTS = 24, 3, 16
KINDS = ("json", "json", "text", "verbose_json", "stream", "stream", "damaged")


class Clip(NamedTuple):
    path: Path
    keyword: str
    """Its longest word, spelt as the recogniser would not, so that a reply shows whose keyword it had."""


def shortest_clips(data: Path) -> list[Clip]:
    items = sorted(read_manifest(data / "mini-librispeech" / "dev.tsv"), key=lambda item: len(item.text))
    return [Clip(item.path, max(item.text.split(), key=len).title()) for item in items[:CLIPS]]


def client_of(server: Served) -> openai.OpenAI:
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0, http_client=direct)


def ask(client: openai.OpenAI, clip: Clip, kind: str = "json") -> str:
    content = b"no sound" if kind == "damaged" else clip.path.read_bytes()
    fields = {"stream": True} if kind == "stream" else {} if kind == "damaged" else {"response_format": kind}
    reply = client.audio.transcriptions.create(
        file=(clip.path.name, content), model="any", keywords=[clip.keyword], **fields
    )
    if kind == "stream":
        return "".join(event.delta for event in reply if event.type == "transcript.text.delta")
    return reply.strip() if kind == "text" else reply.text


def compare(server: Served, clips: list[Clip]) -> None:
    """Wall time, since the server is another process. The two take turns, and turns at going first."""
    client, recognizer = client_of(server), Recognizer.load(MODEL, threads=1)
    decoder = recognizer.decoder(LM)
    ways = {
        "library": lambda clip: recognizer.transcribe(clip.path, decoder, hotwords=[clip.keyword])[0].text,
        "server": lambda clip: ask(client, clip),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    differing = 0
    for turn, clip in enumerate(clips[:3] + clips * ROUNDS, -3):  # the first three warm up
        texts = set()
        for name in sorted(ways, reverse=(turn + turn // CLIPS) % 2 == 0):
            start = time.perf_counter()
            texts.add(ways[name](clip))
            seconds[name] += [time.perf_counter() - start] * (turn >= 0)
        differing += len(texts) > 1
    library, served = (statistics.mean(seconds[name]) for name in ways)
    print(
        f"library {1000 * library:.0f} ms, server {1000 * served:.0f} ms a clip: {served / library:.3f} times"
    )
    print(f"{differing} of {len(clips) * ROUNDS} texts differ", flush=True)


def load(server: Served, clips: list[Clip], duration: float) -> None:
    expected = {clip: ask(client_of(server), clip) for clip in clips}
    assert len(set(expected.values())) == len(clips)
    deadline = time.monotonic() + duration

    def keep_asking(seed: int) -> list[tuple[str, float]]:
        client, chance, outcomes = client_of(server), random.Random(seed), []
        while (start := time.monotonic()) < deadline:
            clip, kind = chance.choice(clips), chance.choice(KINDS)
            try:
                outcome = "right" if ask(client, clip, kind) == expected[clip] else "WRONG TEXT"
            except openai.APIError as error:
                is_own = kind == "damaged" and f"{clip.path.name}: cannot read" in str(error)
                outcome = "damaged file refused" if is_own else f"FAILED: {error}"
            outcomes.append((outcome, time.monotonic() - start))
        return outcomes

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, memory = pool.map(keep_asking, range(CLIENTS)), []
        for _ in range(10):
            time.sleep(duration / 10)
            memory.append(round(server.megabytes()))
        outcomes, waits = zip(*(pair for own in clients for pair in own), strict=True)
    print(f"{CLIENTS} clients, {duration:g} s, {len(outcomes)} requests: {dict(Counter(outcomes))}")
    print(f"a reply took {statistics.median(waits):.2f} s at the median, and {max(waits):.2f} s at most")
    print(f"resident MB after each tenth: {memory}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--load", type=float, nargs="?", const=300.0, metavar="SECONDS")
    arguments = parser.parse_args()
    clips = shortest_clips(arguments.data)
    with serving("--model", MODEL, "--lm", LM, "--threads", 1) as server:
        if arguments.load:
            load(server, clips, arguments.load)
        else:
            compare(server, clips)


if __name__ == "__main__":
    main()
