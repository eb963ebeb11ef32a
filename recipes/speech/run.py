"""The error rate and CPU time of the default speech model, beside Whisper and other CTC models."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from whisper_normalizer.basic import BasicTextNormalizer

from lmdecode import (
    Recognizer,
    error_rate,
    normalize_english,
    pretrained,
    read_audio,
    read_manifest,
    spell_numbers,
)

RATE = 16_000
WHISPER_SECONDS = 30
MODELS = {
    "default": pretrained.SPEECH,
    "whisper-base": "openai/whisper-base",
    "whisper-small": "openai/whisper-small",
    "parakeet": "nvidia/parakeet-ctc-0.6b",
    "wav2vec2": pretrained.WAV2VEC2,
}
ENGLISH_ONLY = ("parakeet", "wav2vec2")


class Clip(NamedTuple):
    id: str
    part: str
    language: str
    samples: np.ndarray
    reference: str


def read_clips(data: Path, speakers: int) -> list[Clip]:
    """All of FLEURS, and of LibriSpeech each first speaker's longest clip that Whisper takes whole."""
    longest: dict[str, Clip] = {}
    for item in read_manifest(data / "mini-librispeech/test.tsv"):
        if (speaker := item.extra["group"]) in longest or len(longest) < speakers:
            clip = Clip(item.id, "LibriSpeech", "en", read_audio(item.file, RATE), item.text)
            if len(longest.get(speaker, clip).samples) <= len(clip.samples) <= WHISPER_SECONDS * RATE:
                longest[speaker] = clip
    return [*longest.values()] + [
        Clip(item.id, *[item.extra["language"]] * 2, read_audio(item.file, RATE), item.text)
        for item in read_manifest(data / "fleurs/clips.tsv")
    ]


def load(name: str) -> Callable[[Clip], str]:
    """Whisper is told the language and decodes greedily. lmdecode is told nothing."""
    if name.startswith("whisper"):
        pipe = transformers.pipeline("automatic-speech-recognition", MODELS[name], dtype=torch.float32)
        return lambda clip: pipe(clip.samples, generate_kwargs={"language": clip.language, "num_beams": 1})[
            "text"
        ]
    recognizer = Recognizer.load(MODELS[name])
    decoder = recognizer.decoder([])
    return lambda clip: recognizer.transcribe((clip.samples, RATE), decoder)[0].text


def plain(text: str, language: str) -> str:
    if language == "en":
        return normalize_english(text)
    return BasicTextNormalizer()(spell_numbers(text, language))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/speech"), help="a second run goes on from it")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--speakers", type=int, default=8, help="of LibriSpeech's test-clean")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    clips = read_clips(arguments.data, arguments.speakers)
    parts = list(dict.fromkeys(clip.part for clip in clips))
    print("| Model | Commit |", " | ".join(parts), "| FLEURS mean | CPU: LibriSpeech | CPU: FLEURS |")
    print("|---|---|" + "--:|" * (len(parts) + 3))
    for name in arguments.models:
        commit = Path(snapshot_download(MODELS[name], allow_patterns="config.json")).name[:7]
        folder = arguments.work / f"{name}-{commit}"
        folder.mkdir(parents=True, exist_ok=True)
        own = [clip for clip in clips if clip.language == "en" or name not in ENGLISH_ONLY]
        transcribe = None
        for clip in own:
            if not (path := folder / f"{clip.id}.json").exists():
                transcribe = transcribe or load(name)
                start = time.process_time()
                text = transcribe(clip)
                path.write_text(json.dumps({"text": text, "seconds": time.process_time() - start}))
        print(f"| {name} | {commit} |", " | ".join(cells(own, parts, folder)), "|", flush=True)


def cells(clips: list[Clip], parts: list[str], folder: Path) -> list[str]:
    results = {clip.id: json.loads((folder / f"{clip.id}.json").read_text()) for clip in clips}
    rates = {}
    for part in parts:
        if own := [clip for clip in clips if clip.part == part]:
            references = [plain(clip.reference, clip.language) for clip in own]
            rates[part] = 100 * error_rate(
                references, [plain(results[c.id]["text"], c.language) for c in own]
            )
    mean = f"{np.mean([rates[part] for part in parts[1:]]):.1f}" if len(rates) == len(parts) else ""
    costs = []
    for books in (True, False):
        own = [clip for clip in clips if (clip.part == parts[0]) == books]
        costs.append(sum(results[c.id]["seconds"] for c in own) / sum(len(c.samples) / RATE for c in own))
    return [
        *(f"{rates[part]:.1f}" if part in rates else "" for part in parts),
        mean,
        *(f"{c:.2f}" for c in costs),
    ]


if __name__ == "__main__":
    main()
