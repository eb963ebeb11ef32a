"""Faults that users of other decoders report."""

import _thread
import gc
import math
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM
from tests.decoding.oracles import lm_score
from tests.decoding.toys import LABELS, frames, noise, spelled, train, unigrams


@pytest.mark.parametrize(("script", "text"), [("c; ␣.99/_.01; a; c", "c ac"), ("a; ␣.99/b.01", "a")])
def test_unknown_words_are_not_glued_and_a_trailing_space_is_no_word(toy, script, text):
    assert Decoder(LABELS, toy).decode(frames(script)).text == text


def test_a_lone_subword_mark_is_no_word(toy):
    labels = ["", "▁a", "b", "▁"]
    assert Decoder(labels, toy).decode(frames("▁a; b.9/▁.1", labels)).text == "ab"


def test_paths_are_summed():
    result = Decoder(LABELS).decode(frames("_.6/a.4; _.6/a.4"))
    assert (result.text, math.exp(result.score)) == ("a", pytest.approx(0.64))


def test_a_held_letter_is_scored_once(chars):
    result = Decoder(LABELS, chars).decode(frames("a; a; a"))
    assert (result.text, result.scores["chars.arpa"]) == ("a", pytest.approx(lm_score(NgramLM(chars), "a")))


def test_case_is_folded_silently_and_kept_in_the_output(toy, caplog):
    decoder = Decoder([label.upper() for label in LABELS], toy)
    result = decoder.replace(beam_size=4).decode(frames("a; b.4/c.6"))
    assert result.text == "AB"
    assert "case" not in "".join(caplog.messages)


def test_an_lm_of_another_script_is_refused(toy):
    with pytest.raises(InputError, match=r"almost no characters.*д.*ab"):
        Decoder(["", " ", *"дом"], toy)


def test_pad_with_an_extra_column_asks_for_the_blank():
    labels, emissions = ["<pad>", "|", "a", "b"], spelled("a b", ["<pad>", " ", "a", "b", ""])
    with pytest.raises(InputError, match="blank=4"):
        Decoder(labels).decode(emissions)
    assert Decoder(labels, blank=4).decode(emissions).text == "a b"


def test_sentence_marks_may_lack_columns_but_other_labels_may_not():
    decoder = Decoder([*LABELS, "<s>", "</s>"])
    assert decoder.decode(spelled("ab c")).text == decoder.decode(np.exp(spelled("ab c"))).text == "ab c"
    with pytest.raises(InputError, match="5 columns but there are 7 labels"):
        Decoder([*LABELS, "d", "e"]).decode(spelled("a"))


def test_a_twenty_gram_remembers_nineteen_characters(tmp_path):
    middle = "ab" * 9
    lm = train(tmp_path, "long.arpa", [f"a{middle}b", f"c{middle}c"] * 5, order=20, unit="char")
    for first, last in ("ab", "cc"):
        emissions = np.concatenate([spelled(first + middle), frames("b.5/c.5")])
        assert Decoder(LABELS, lm).decode(emissions).text == first + middle + last


def test_chinese_has_no_spaces(tmp_path):
    labels = ["", *"你好号吗"]
    lm = train(tmp_path, "zh.arpa", ["你好吗", "你好"] * 3, order=3, unit="char")
    emissions = frames("你; 号.6/好.4; 吗", labels)
    assert Decoder(labels, lm).decode(emissions).text == "你好吗"
    assert Decoder(labels).decode(emissions, hotwords=["好"]).text == "你好吗"


@pytest.mark.parametrize("beam_size", [1, 32])
@pytest.mark.parametrize(
    ("hotwords", "script", "text"), [({"ac": 100}, "a; b.9/_.1", "ab"), (["b c"], "a.9/b.1", "a")]
)
def test_the_start_of_a_hotword_wins_nothing(hotwords, script, text, beam_size):
    assert Decoder(LABELS, beam_size=beam_size).decode(frames(script), hotwords=hotwords).text == text


def test_padding_is_never_read(toy):
    decoder, lengths = Decoder(LABELS, toy), np.array([7, 0, 12])
    padded = np.full((3, 12, 5), np.nan, np.float32)
    for row, length in zip(padded, lengths, strict=True):
        row[:length] = np.exp(noise(length, length))
    expected = [decoder.decode(row[:length]) for row, length in zip(padded, lengths, strict=True)]
    assert decoder.decode_batch(padded, lengths) == expected


def test_a_stream_may_be_cut_inside_a_held_letter(toy):
    stream = Decoder(LABELS, toy).stream()
    steps = [stream.push(frames(script)) for script in ("a", "a; b", "", "b; ␣", "a")]
    assert [[[word.text for word in part] for part in step] for step in steps] == [
        [[], ["a"]],
        [[], ["ab"]],
        [[], ["ab"]],
        [["ab"], []],
        [[], ["a"]],
    ]
    assert stream.finish().text == "ab a"
    with pytest.raises(InputError, match="finished"):
        stream.push(frames("a"))


def test_a_decoder_crosses_into_a_spawned_process_without_its_lm(data):
    decoder = Decoder(LABELS, data / "kenlm" / "word4.probing.bin", word_bonus=0.5)
    assert len(pickle.dumps(decoder)) < 2000
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(decoder.decode, [noise(0, 40)]) == decoder.decode(noise(0, 40))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_dropped_decoders_return_their_memory(data):
    script = f"""
from lmdecode import Decoder
from tests.decoding.toys import LABELS, noise
for count in (20, 200):
    for _ in range(count):
        Decoder(LABELS, {str(data / "kenlm" / "word4.probing.bin")!r}).decode(noise(0, 20), hotwords=["ab"])
    print(open("/proc/self/statm").read().split()[1])
"""
    before, after = map(
        int, subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.split()
    )
    assert (after - before) * 4096 < 10e6


def test_a_decoder_is_freed_without_the_cycle_collector(toy):
    gc.disable()
    try:
        decoder = Decoder(LABELS, toy)
        decoder.decode(noise(0, 9))
        lm = weakref.ref(decoder.lms["toy.arpa"])
        del decoder
        assert lm() is None
    finally:
        gc.enable()


def test_an_awkward_tensor(toy):
    import torch

    tensor = torch.tensor(spelled("ab a").T.copy(), requires_grad=True).to(torch.bfloat16).T
    decoder = Decoder(LABELS, toy)
    assert not tensor.is_contiguous()
    assert decoder.decode(tensor).text == "ab a"
    assert decoder.decode_batch(tensor[None], torch.tensor([3]))[0].text == "ab"


@pytest.mark.parametrize("width", [5, 20])
@pytest.mark.parametrize("columns, value", [(-1, np.nan), (0, np.nan), (2, np.inf), (slice(None), -np.inf)])
def test_a_bad_frame_is_named(width, columns, value):
    decoder, batch = Decoder(["", *map(chr, range(97, 96 + width))]), [noise(i, 99, width) for i in range(4)]
    batch[2][70, columns] = batch[3][1, columns] = value
    with pytest.raises(InputError, match="item 2: frame 70 "):
        decoder.decode_batch(batch, threads=3)
    for call in (decoder.decode, decoder.greedy, decoder.stream().push):
        with pytest.raises(InputError, match=r"^frame 70 "):
            call(batch[2].astype(np.float16))


@pytest.mark.parametrize("script", ["", "_; _", "␣; _; ␣"])
def test_silence_is_empty_text(toy, script):
    decoder = Decoder(LABELS, toy)
    for result in (decoder.decode(frames(script), confidence=True), decoder.greedy(frames(script))):
        assert (result.text, result.words, result.tokens) == ("", [], [])


def test_an_hour_of_frames(toy):
    result = Decoder(LABELS, toy).decode(
        np.tile(frames("a; _.9/c.1; b; ␣; _; _"), (30_000, 1)), confidence=True
    )
    assert result.text == " ".join(["ab"] * 30_000)
    assert result.words[-1].end == 179_997
    assert result.scores["acoustic"] == pytest.approx(30_000 * math.log(0.9), rel=1e-4)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_search_that_would_take_an_hour(threads):
    decoder = Decoder(LABELS, beam_size=100_000, beam_threshold=math.inf)
    batch = [noise(0, 180_000)] * 2
    # A job that a shell runs in the background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        decoder.decode_batch(batch, threads=threads)


@pytest.mark.parametrize(
    ("labels", "script"),
    [
        (["", "ab", "é"], "ab; é"),
        (["", "a", "b", "e\u0301"], "a; b; e\u0301"),
        (["", "abe", "\u0301"], "abe; \u0301"),
    ],
)
def test_the_lm_scores_the_text_and_not_the_labels(tmp_path, labels, script):
    path = train(tmp_path, "accents.arpa", ["abé", "abe", "ba"], order=3, unit="char")
    word_lm = unigrams(tmp_path / "word.arpa", {"abé": -1})
    result = Decoder(labels, [path, NgramLM(word_lm, unit="word")]).decode(frames(script, labels))
    assert result.text == "".join(labels[1:])
    assert result.scores["accents.arpa"] == pytest.approx(lm_score(NgramLM(path), "abé"), abs=1e-5)
    assert result.scores["word.arpa"] == pytest.approx(-2 * math.log(10))
