import json

import numpy as np
import pytest

from lmdecode import Span, Transcript
from lmdecode.text.spoken import is_english, without_fillers


@pytest.mark.parametrize(
    ("said", "clean"),
    [
        ("Um, we, uh, agree with it.", "We agree with it."),
        ("It is fine, uh. Uh, um, and you?", "It is fine. And you?"),
        ("UH WE UM THINK THAT", "WE THINK THAT"),
        ("Uh.", ""),
        ("Uh-huh, the ER is 5 mm from the umbrella.", "Uh-huh, the ER is 5 mm from the umbrella."),
        ("Er kommt, äh, um acht.", "Er kommt um acht."),
        ("Um carro, hmm, novo.", "Um carro novo."),
        ("Euh, c'est ça.", "C'est ça."),
    ],
)
def test_fillers_go_with_their_commas(said, clean):
    words = [Span(word, place, place + 1) for place, word in enumerate(said.split())]
    found = without_fillers(Transcript(said, words=words), english=is_english([said]))
    assert (found.text, [word.text for word in found.words]) == (clean, clean.split())
    assert all(word.text[1:].strip(".,") in words[word.start].text for word in found.words)


def test_subtitles_end_with_the_sound_and_can_leave_fillers_out(cli, tmp_path):
    labels, path = ["", "▁Uh", "▁yes", "▁And", "▁you", ",", "."], np.zeros(100, int)
    path[[2, 9, 10, 59, 60, 64, 99]] = 1, 5, 2, 6, 3, 4, 6
    np.save(tmp_path / "talk.npy", np.log(np.eye(7)[path] * 0.993 + 0.001))
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    options = "--labels", tmp_path / "labels.json", "--frame-rate", 10, "--format", "srt"
    assert cli("decode", tmp_path / "talk.npy", *options, "--drop-fillers").out == (
        "1\n00:00:01,000 --> 00:00:01,600\nYes.\n\n2\n00:00:06,000 --> 00:00:07,000\nAnd you.\n\n"
    )
    assert "Uh," in cli("decode", tmp_path / "talk.npy", *options).out
