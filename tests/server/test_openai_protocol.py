"""The service for recordings and scans, driven by the real `openai` client."""

import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pypdfium2
import pytest
from openai.types.audio import Transcription, TranscriptionVerbose

from lmdecode import InputError, Recognizer
from lmdecode.server import models
from tests.decoding.toys import unigrams
from tests.server.conftest import LETTER, book, saved, scan
from tests.server.tones import RATE, wav

SCANS = "/v1/scans/transcriptions"


def hear(client, sound, name="clip.wav", **fields):
    content = sound if isinstance(sound, bytes) else wav(sound)
    return client.audio.transcriptions.create(file=(name, content), **{"model": "whisper-1"} | fields)


def test_every_response_format(serve):
    client = serve().client()
    plain = hear(client, "good day", temperature=0.2, chunking_strategy="auto")
    assert Transcription.model_validate(plain.to_dict()).text == "good day"
    assert hear(client, "good day", response_format="text") == "good day\n"
    assert hear(client, "good day", response_format="srt").startswith("1\n00:00:00,0")
    cues = hear(client, "good day", response_format="vtt")
    assert cues.startswith("WEBVTT") and "good day" in cues
    verbose = hear(client, "good day", response_format="verbose_json", timestamp_granularities=["word"])
    verbose = TranscriptionVerbose.model_validate(verbose.to_dict())
    assert verbose.duration == 0.52
    assert [word.word for word in verbose.words] == ["good", "day"]
    times = [time for word in verbose.words for time in (word.start, word.end)]
    assert times == pytest.approx([0.04, 0.24, 0.34, 0.48], abs=0.05)
    [segment] = verbose.segments
    assert (segment.text, segment.start, segment.end) == ("good day", times[0], times[-1])
    assert hear(client, "good day", response_format="verbose_json").words is None
    sure, doubtful = hear(client, "good c?t", include=["logprobs"]).logprobs
    assert (sure.token, doubtful.token) == ("good", "cat") and doubtful.logprob < sure.logprob <= 0


def test_silence_is_an_empty_text_in_every_format(serve):
    client = serve().client()
    assert hear(client, "").text == ""
    assert hear(client, "", response_format="verbose_json").segments == []
    assert hear(client, "", response_format="srt") == ""
    assert [event.text for event in hear(client, "", stream=True)] == [""]


def test_any_model_name_is_taken_and_none_is_opened(serve, tmp_path):
    client = serve().client()
    assert [model.id for model in client.models.list()] == ["tones"]
    assert client.models.retrieve("gpt-transcribe").id == "gpt-transcribe"
    assert hear(client, "yes", model=str(tmp_path), extra_body={"lm": str(tmp_path)}).text == "yes"


def test_keywords_are_hotwords_of_their_own_request_beside_the_servers(serve):
    client = serve(hotword=["dog"]).client()
    assert hear(client, "c?t d?g", keywords=["Cot", " "]).text == "Cot dog"
    assert hear(client, "c?t d?g").text == "cat dog"


def test_the_prompt_is_the_context(serve, monkeypatch, tmp_path):
    contexts = []
    context_after = models.Transcriber.context_after

    def noted(*arguments):
        contexts.append(context_after(*arguments))
        return contexts[-1]

    monkeypatch.setattr(models.Transcriber, "context_after", noted)
    client = serve(context="a shop", lm=str(unigrams(tmp_path / "toy.arpa", {"a": -1}))).client()
    hear(client, "a", prompt="we sell beds")
    hear(client, "a")
    assert contexts == ["a shop\nwe sell beds", "a shop"]


def test_the_language_chooses_the_lm_of_its_own_request(serve):
    client = serve(lm=None).client()
    # Welsh has no word list.
    for language, word in [("de", "von"), ("nl", "van"), ("German", "von"), ("cy", "van")]:
        assert hear(client, "v?n", language=language).text == word


def test_a_language_is_a_code_or_a_name_and_never_a_path(serve, tmp_path):
    client = serve().client()
    assert hear(client, "ja", language="German", response_format="verbose_json").language == "german"
    assert hear(client, "ja", languages=["de-AT"]).languages[0].code == "de"
    for language in (str(unigrams(tmp_path / "toy.arpa", {"a": -1})), "../de", "org/model"):
        with pytest.raises(openai.BadRequestError, match="is not a language") as raised:
            hear(client, "ja", language=language)
        assert raised.value.param == "language"


def test_a_long_recording_streams_what_the_library_reads(serve, network, long_speech):
    sound, client = wav(long_speech), serve().client()
    recognizer = Recognizer(network)
    [expected] = recognizer.transcribe(sound, recognizer.decoder([]))
    *deltas, done = hear(client, sound, stream=True)
    assert {event.type for event in deltas} == {"transcript.text.delta"} and len(deltas) > 10
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text == expected.text
    segments = hear(client, sound, response_format="verbose_json").segments
    assert [segment.text for segment in segments] == [event.delta.strip() for event in deltas]
    assert segments[-1].start > 130


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({"response_format": "diarized_json"}, "response_format", "is not offered"),
        ({"response_format": "srt", "stream": True}, "stream", "only text"),
        ({"timestamp_granularities": ["letter"]}, "timestamp_granularities", "word and segment"),
    ],
)
def test_errors_have_openais_shape(serve, fields, param, cause):
    with pytest.raises(openai.BadRequestError, match=cause) as raised:
        hear(serve().client(), "a", **fields)
    assert (raised.value.param, raised.value.type) == (param, "invalid_request_error")


def test_requests_at_once_get_their_own_text_notices_and_errors(serve):
    client = serve().client()

    def ask(number):
        word = "".join("abcdefghij"[int(digit)] for digit in f"{number:02d}")
        if number % 4 == 0:
            with pytest.raises(openai.BadRequestError) as raised:
                hear(client, b"no sound", f"{word}.wav", stream=number % 8 == 0)
            assert raised.value.body["message"].startswith(f"{word}.wav: cannot read it as audio")
            return
        reply = hear(client, word, keywords=[f"{word}東京"] if number % 2 else []).to_dict()
        assert reply["text"] == word
        assert [word + "東京" in notice for notice in reply.get("warnings", [])] == [True] * (number % 2)

    with ThreadPoolExecutor(8) as clients:
        list(clients.map(ask, range(32)))


def test_a_scan_in_every_format(serve, print_model):
    server, page = serve(model=print_model), saved(scan())
    assert server.post(SCANS, "letter.png", page).json["text"].splitlines() == LETTER
    alto = server.post(SCANS, "blob", page, kind="image/png", response_format="alto")
    assert "<fileName>blob.png</fileName>" in alto.text and 'CONTENT="harbour"' in alto.text
    two = book(LETTER[:1], LETTER[2:])
    rows = server.post(SCANS, "two.pdf", two, response_format="jsonl").text.splitlines()
    assert [json.loads(row)["id"] for row in rows] == ["two/0001", "two/0002"]
    zipped = zipfile.ZipFile(io.BytesIO(server.post(SCANS, "two.pdf", two, response_format="page").content))
    assert zipped.namelist() == ["two/0001.xml", "two/0002.xml"] and b"Bergen" in zipped.read("two/0002.xml")
    searchable = pypdfium2.PdfDocument(server.post(SCANS, "two.pdf", two, response_format="pdf").content)
    assert "Bergen" in searchable[1].get_textpage().get_text_range()


def test_what_a_scan_cannot_be(serve, print_model):
    server = serve(model=print_model)
    assert "needs times" in server.post(SCANS, "a.png", b"", response_format="srt").message
    assert "unknown format" in server.post(SCANS, "a.png", b"", response_format="collection").message
    assert server.post(SCANS, "a.pdf", b"%PDF-1.4 cut").message.startswith("a.pdf: not a PDF")
    with pytest.raises(openai.BadRequestError, match="a --model for scans"):
        hear(server.client(), "a")


def test_with_no_model_each_default_is_loaded_once_when_it_is_needed(
    serve, network, print_model, monkeypatch
):
    loaded = []

    def load(model, **options):
        loaded.append(options.get("segmenter"))
        return print_model if options.get("segmenter") else Recognizer(network)

    monkeypatch.setattr(Recognizer, "load", load)
    server = serve(model=None, segmenter="rapidocr")
    assert loaded == []
    for _ in range(2):
        assert hear(server.client(), "yes").text == "yes"
        assert server.post(SCANS, "a.png", saved(scan())).json["text"].splitlines() == LETTER
    assert loaded == [None, "rapidocr"]


def test_a_detector_that_could_not_be_fetched_is_tried_again(serve, print_model, monkeypatch):
    faults = [InputError("/home/ann/cache/detector: the hub cannot be reached")]

    def fetch(_):
        if faults:
            raise faults.pop()

    monkeypatch.setattr(Recognizer, "load", lambda *_, **__: print_model)
    monkeypatch.setattr(models, "exported_folder", fetch)
    server, pdf = serve(model="rapidocr"), book(LETTER[:1])
    refused = server.post(SCANS, "a.pdf", pdf)
    assert (refused.status, refused.message.partition(": ")[2]) == (
        503,
        "detector: the hub cannot be reached",
    )
    assert server.post(SCANS, "a.pdf", pdf).json["text"] == LETTER[0]


def test_the_manuals_example(serve, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert example.count("http://127.0.0.1:8000") == 1
    (tmp_path / "call.mp3").write_bytes(wav("we use teamviewer"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(example.replace("http://127.0.0.1:8000", serve().url), {})
    assert capsys.readouterr().out == "we use TeamViewer\n"


def test_a_long_silence_changes_no_text(serve, network, speech):
    sound = wav(np.concatenate([np.zeros(100 * RATE), speech, np.zeros(70 * RATE), speech]))
    recognizer = Recognizer(network)
    [expected] = recognizer.results(sound, recognizer.decoder([]))
    lines = json.loads(
        hear(
            serve().client(), sound, "1.wav", response_format="text", extra_body={"response_format": "jsonl"}
        )
    )["lines"]
    assert [(line["id"], line["text"]) for line in lines] == [
        (part.id, part.text) for part in expected.segments
    ]
