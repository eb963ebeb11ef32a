"""Long recordings, channels, stretches and streams, with real speech and a network that reads loudness."""

import io
import json
import os
import signal
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

import lmdecode
from lmdecode import Decoder, InputError, Recognizer
from lmdecode.audio.pauses import MAX_SECONDS, cut_at_pauses
from lmdecode.audio.reading import read_audio
from lmdecode.recognizers.batching import one_ahead
from lmdecode.records import Document
from lmdecode.text.sharing import share_reference
from lmdecode.transcription.transcriber import Transcriber
from tests.decoding.toys import LABELS, frames, write_arpa
from tests.segments import segment

RATE = 16000
CLIP = read_audio(Path(__file__).parents[2] / "examples" / "clip.flac", RATE)[: 4 * RATE]


class Loudness:
    """Writes a letter for each loud frame, and a space for each quiet one. It needs no context."""

    modality, labels, blank, resolution, stride = "audio", ("", " ", "A", "B"), 0, RATE, 320

    def __init__(self, sure=0.7):
        self.sure, self.heard = sure, 0

    def emissions(self, signals):
        self.heard += sum(map(len, signals))
        frames = [signal[: len(signal) // 320 * 320].reshape(-1, 320) for signal in signals]
        paths = [np.digitize(part.std(axis=1), [0.001, 0.01, 0.05]) for part in frames]
        table = np.log(np.where(np.eye(4), self.sure, (1 - self.sure) / 3), dtype=np.float32)
        return [table[path] for path in paths]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, seconds * RATE).astype(np.float32)


def melody(seconds):
    time = np.arange(seconds * RATE) / RATE
    notes = 0.3 * np.sin(2 * np.pi * 440 * 2 ** (time // 0.25 % 5 / 6) * time) * np.exp(-12 * (time % 0.25))
    return notes.astype(np.float32)


TALK = np.concatenate([silence(10), CLIP, noise(6, 0.003), CLIP, silence(2), melody(4), silence(10)])


@pytest.fixture
def recognizer():
    return Recognizer(Loudness())


@pytest.fixture
def run(cli, recognizer, monkeypatch):
    monkeypatch.setattr(Recognizer, "load", lambda *_, **__: recognizer)
    return lambda *arguments: cli(*arguments, "--lm", "none", "--label-threshold", "1")


def test_only_speech_gives_words_and_silence_is_not_run(recognizer):
    [result] = recognizer.results((TALK, RATE), greedy=True)
    assert [segment.id for segment in result.segments] == ["1#1", "1#2"]
    assert [segment.start for segment in result.segments] == pytest.approx([10, 20], abs=0.6)
    assert recognizer.backend.heard < 18 * RATE
    [whole] = recognizer.transcribe((TALK, RATE), greedy=True)
    assert whole.text == result.text.replace("\n", " ")
    assert (whole.words[0].start / 50, whole.words[-1].end / 50) == pytest.approx((10, 24), abs=0.7)
    assert len(recognizer.emissions((TALK, RATE))[0]) == 2000


def test_other_sound_is_kept_if_the_recogniser_is_sure_of_it(recognizer):
    song = np.concatenate([silence(37), melody(4)]), RATE
    assert [transcript.text for transcript in recognizer.transcribe(song, greedy=True)] == [""]
    assert Recognizer(Loudness(sure=0.99)).transcribe(song, greedy=True)[0].words[0].start == 37 * 50


def test_even_noise_beside_speech_is_left_out():
    speech = CLIP[RATE // 2 : 3 * RATE]
    stretches = cut_at_pauses([np.concatenate([noise(3, 0.003), speech, noise(3, 0.03)])], RATE)
    [(start, samples, _)] = [stretch for stretch in stretches if stretch.is_speech]
    assert (start / RATE, (start + len(samples)) / RATE) == pytest.approx((3, 5.5), abs=0.02)


def test_speech_without_a_pause_is_cut_with_nothing_lost():
    speech = np.tile(CLIP[RATE : 2 * RATE], 70)
    stretches = list(cut_at_pauses(np.array_split(speech, 9), RATE))
    assert max(len(stretch.samples) for stretch in stretches) <= (MAX_SECONDS + 0.1) * RATE
    joined = np.concatenate([stretch.samples for stretch in stretches])
    assert np.square(joined, dtype=float).sum() == pytest.approx(
        np.square(speech, dtype=float).sum(), rel=1e-4
    )


def test_memory_does_not_grow_with_the_recording(recognizer, tmp_path):
    def peak(repeats):
        soundfile.write(tmp_path / "a.wav", np.tile(np.concatenate([CLIP, silence(1)]), repeats), RATE)
        tracemalloc.start()
        [result] = recognizer.results(tmp_path / "a.wav", greedy=True)
        top = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(result.segments) == repeats
        return top

    assert peak(32) + 3e6 > peak(72)  # the extra samples take 13 MB


def test_the_text_before_is_context(recognizer):
    contexts = []

    class Listener:
        unit = "word"

        def start(self, context):
            contexts.append(context.split())

        def score(self, states, units):
            return [0.0] * len(units), states

        def finish(self, states):
            return [0.0] * len(states)

    [result] = recognizer.results((TALK, RATE), Decoder(recognizer.labels, {Listener(): 0.1}))
    assert contexts[-1] == result.segments[0].transcript.text.split()


def test_an_ngram_starts_a_new_sentence_after_a_pause(tmp_path):
    grams = {"<s>": -99, "</s>": -1, "<unk>": -3, "a": -1, "b": -1, "c": -1}, {"<s> a": -0.1, "c b": -0.1}
    decoder = Decoder(LABELS, {write_arpa(tmp_path / "a.arpa", *grams): 1}, word_bonus=0, token_bonus=0)
    parts = [frames("c"), frames("a.5/b.5")]
    for unit, expected in (("seconds", "c\na"), ("pixels", "c\nb")):
        document = Document("x", [segment(f"x#{n}", matrix, unit) for n, matrix in enumerate(parts)])
        assert Transcriber(decoder)([document])[0].text == expected


def test_every_format_has_the_utterances_at_their_times(run, tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", TALK, RATE)
    lines = run("transcribe", path).out.splitlines()
    assert len(lines) == 2
    assert run("transcribe", path, "--sentence-case").out.splitlines() == [
        line.capitalize() for line in lines
    ]
    record = json.loads(run("transcribe", path, "--format", "jsonl").out)
    assert (record["id"], record["unit"]) == ("talk", "seconds")
    assert [line["start"] for line in record["lines"]] == pytest.approx([10, 20], abs=0.7)
    assert float(run("transcribe", path, "--format", "ctm").out.split()[2]) == record["words"][0]["start"]
    assert "\n2\n00:00:20," in run("transcribe", path, "--format", "srt").out


def test_a_call_comes_out_in_order_with_its_channels_named(run, tmp_path):
    left, right = [CLIP, silence(6), CLIP], [silence(5), CLIP, silence(5)]
    soundfile.write(path := tmp_path / "call.wav", np.stack([*map(np.concatenate, (left, right))], 1), RATE)
    lines = run("transcribe", path, "--channel", "each").out.splitlines()
    assert [line[:11] for line in lines] == ["[channel 0]", "[channel 1]", "[channel 0]"]
    record = json.loads(run("transcribe", path, "--channel", "each", "--format", "jsonl").out)
    assert record["lines"][1]["id"] == "call#2-channel1"
    assert [line["channel"] for line in record["lines"]] == [0, 1, 0]
    rows = [
        row.split() for row in run("transcribe", path, "--channel", "1", "--format", "ctm").out.splitlines()
    ]
    assert {row[1] for row in rows} == {"2"}
    both = map(str.split, run("transcribe", path, "--channel", "each", "--format", "ctm").out.splitlines())
    order = [(row[1], float(row[2])) for row in both]
    assert order == sorted(order)  # as sclite needs
    assert {channel for channel, _ in order} == {"1", "2"}
    assert 5 <= float(rows[0][2]) < float(rows[-1][2]) < 9
    assert "[channel 1]" in run("transcribe", path, "--channel", "each", "--format", "vtt").out
    assert "call.wav: has the channels 0 to 1" in run("transcribe", path, "--channel", "2").err
    assert "or each; not 'left'" in run("transcribe", path, "--channel", "left").err


def test_a_stretch_has_the_times_of_the_whole_recording(run, recognizer, tmp_path):
    soundfile.write(tmp_path / "talk.wav", TALK, RATE, subtype="FLOAT")
    (tmp_path / "m.jsonl").write_text('{"audio_filepath": "talk.wav", "offset": 20, "duration": 4}')
    record = json.loads(run("transcribe", tmp_path / "m.jsonl", "--format", "jsonl").out)
    [alone] = recognizer.transcribe((CLIP, RATE), greedy=True)
    assert record["text"] == alone.text
    assert record["words"][0]["start"] == pytest.approx(20 + alone.words[0].start / 50)


def test_objects_in_memory_are_read_as_files_are(recognizer, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", CLIP, RATE)
    with path.open("rb") as file:
        row = {"audio": {"bytes": path.read_bytes(), "path": "gone.wav"}, "text": "a"}
        inputs = [path, (CLIP, RATE), path.read_bytes(), file, row, {"array": CLIP, "sampling_rate": RATE}]
        transcripts = recognizer.transcribe(inputs, greedy=True)
    assert transcripts == transcripts[:1] * 6 == recognizer.transcribe((RATE, CLIP), greedy=True) * 6
    with pytest.raises(InputError, match="input 2: cannot read it as audio"):
        recognizer.transcribe([path, b"no sound at all"], greedy=True)


def test_images_in_memory_and_in_dataset_rows(line_model, scribble, tmp_path):
    scribble(0).save(path := tmp_path / "a.png")
    with path.open("rb") as file:
        inputs = [path, scribble(0), file, {"image": scribble(0)}, {"bytes": path.read_bytes(), "path": None}]
        transcripts = Recognizer.load(line_model).transcribe(inputs, greedy=True)
    assert transcripts[0].text
    assert transcripts == transcripts[:1] * 5


def test_a_whole_reference_is_shared_among_the_utterances():
    reference = "The cat sat. It was a very warm day, and nobody came."
    assert share_reference(reference, ["THE CAT SAD", "", "IT WAS WARM DAY", "AN NO BODY CAME"]) == [
        "The cat sat.",
        "",
        "It was a very warm day,",
        "and nobody came.",
    ]
    assert share_reference("今天天气很好我们去公园", ["今天天汽很好", "我们公园"]) == [
        "今天天气很好",
        "我们去公园",
    ]


def test_tuning_and_explaining_get_each_utterance_with_its_part_of_the_reference(recognizer, tmp_path):
    soundfile.write(tmp_path / "talk.wav", TALK, RATE)
    [result] = recognizer.results(tmp_path / "talk.wav", greedy=True)
    lines = result.text.lower().splitlines()
    (tmp_path / "m.tsv").write_text(f"id\tpath\ttext\ntalk\ttalk.wav\t{' '.join(lines)}\n")
    for inputs, references in (("m.tsv", None), ("talk.wav", tmp_path / "m.tsv")):
        utterances = lmdecode.read_utterances(tmp_path / inputs, model=recognizer, references=references)
        assert [utterance.text for utterance in utterances] == lines


def listen(stream, samples, size):
    updates = [stream.push(samples[start : start + size]) for start in range(0, len(samples), size)]
    return [word for settled, _ in updates for word in settled], updates, stream.finish()


def test_a_stream_gives_the_words_of_the_file_in_chunks_of_any_size(recognizer):
    [offline] = recognizer.transcribe((TALK, RATE))
    settled, updates, transcript = listen(recognizer.stream(sample_rate=RATE, step=1), TALK, 1600)
    assert (transcript.text, transcript.words) == (offline.text, offline.words)
    assert settled == offline.words
    assert any(tentative for _, tentative in updates[100:125])
    assert any(words for words, _ in updates[100:138]), "words settle before the speaker pauses"
    assert listen(recognizer.stream(step=1), TALK, len(TALK))[2] == transcript


def test_a_stream_costs_under_twice_a_file(recognizer):
    speech = np.tile(CLIP[RATE // 4 : -RATE // 2], 20), RATE
    plain = recognizer.decoder([])
    [offline] = recognizer.transcribe(speech, plain)
    once, recognizer.backend.heard = recognizer.backend.heard, 0
    settled, _, transcript = listen(recognizer.stream(plain), speech[0], 1600)
    assert transcript.text == offline.text
    assert len(settled) > len(offline.words) / 2
    assert once < recognizer.backend.heard < 1.8 * once


def test_a_stream_takes_integers_bytes_and_channels_at_any_rate(recognizer):
    whole = (read_audio((CLIP, RATE), 8000) * 32767).astype(np.int16)
    expected = listen(recognizer.stream(sample_rate=8000), whole, 800)[2]
    assert expected.words[-1].end / 50 == pytest.approx(4, abs=0.5)
    assert listen(recognizer.stream(sample_rate=8000), whole.tobytes(), 333)[2] == expected
    stream = recognizer.stream(sample_rate=8000, channel=1)
    assert listen(stream, np.stack([0 * whole, whole], 1), len(whole) - 1)[2] == expected
    with pytest.raises(InputError, match="finished"):
        stream.push(whole)


def test_standard_input_is_written_before_it_ends(run, recognizer, monkeypatch):
    wav, printed, in_time = io.BytesIO(), threading.Event(), []
    soundfile.write(wav, TALK, RATE, format="WAV")
    reader, writer = os.pipe()

    def speak():
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(wav.getvalue()[: 2 * 16 * RATE])
            pipe.flush()
            in_time.append(printed.wait(60))
            pipe.write(wav.getvalue()[2 * 16 * RATE :])

    class Screen(io.StringIO):
        def flush(self):
            if self.getvalue():
                printed.set()

    speaker = threading.Thread(target=speak)
    speaker.start()
    monkeypatch.setattr(sys, "stdout", screen := Screen())
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        run("transcribe", "-", "--format", "srt")
    speaker.join()
    live = screen.getvalue()
    monkeypatch.setattr(sys, "stdout", screen := Screen())
    lmdecode.transcribe(wav.getvalue(), model=recognizer, format="srt", label_threshold=1)
    assert (in_time, live) == ([True], screen.getvalue())


def test_bare_samples_on_standard_input(run, monkeypatch, tmp_path):
    def stdin(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    stdin(content := (TALK * 32767).astype("<i2").tobytes())
    assert run("transcribe", "-", "--sample-rate", RATE, "-o", tmp_path / "a.txt").status == 0
    assert len((tmp_path / "a.txt").read_text().splitlines()) == 2
    stdin(b"")
    assert "before any sound" in run("transcribe", "-", "--sample-rate", RATE, "-o", tmp_path / "a.txt").err
    assert len((tmp_path / "a.txt").read_text().splitlines()) == 2
    stdin(content)
    assert "--sample-rate" in run("transcribe", "-").err


@pytest.mark.parametrize("name", ["heard.txt", "heard.collection"])
def test_a_live_transcript_is_saved_at_sigterm(cli, speech_model, monkeypatch, tmp_path, name):
    noise = np.random.default_rng(0).normal(0, 8000, 32_000).astype("<i2").tobytes()

    class Microphone(io.BytesIO):
        def read1(self, size):
            if not (chunk := super().read1(size)):
                signal.raise_signal(signal.SIGTERM)
                pytest.fail("the signal did not end the wait for sound")
            return chunk

    command = "transcribe", "-", "--model", speech_model, "--sample-rate", 16_000
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(noise)))
    whole = cli(*command).out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Microphone(noise)))
    assert cli(*command, "-o", tmp_path / name).status == 0
    saved = cli("export", tmp_path / name).out if "collection" in name else (tmp_path / name).read_text()
    assert saved == whole != ""


def test_reading_goes_on_while_the_caller_works_and_its_errors_come_in_order():
    second_is_made = threading.Event()

    def items():
        yield 1
        second_is_made.set()
        yield 2
        raise InputError("cut short")

    ahead = one_ahead(items())
    assert next(ahead) == 1
    assert second_is_made.wait(60)
    assert next(ahead) == 2
    with pytest.raises(InputError, match="cut short"):
        next(ahead)
