import inspect
from pathlib import Path

import numpy as np
import pytest
import torch
from torchaudio.models import decoder as real

from lmdecode import InputError, NgramLM
from lmdecode.compat import torchaudio as ours

TOKENS = ["-", "|", "a", "b", "c"]
EITHER = {"a": 0.6, "b": 0.4}


@pytest.fixture
def lexicon(tmp_path):
    (tmp_path / "toy.txt").write_text("a a |\nb\tb |\nab a b |\nba b a |\n")
    return str(tmp_path / "toy.txt")


@pytest.fixture
def batch(frames):
    return lambda *rows: torch.from_numpy(frames(TOKENS, *rows))[None]


@pytest.fixture
def speech_files(speech, tmp_path):
    """The lexicon has the LM's words and those that were spoken."""
    words = {*NgramLM(speech.lm).words, *" ".join(speech.references).split()}
    lines = [f"{word} {' '.join(word)} |\n" for word in sorted(words) if set(word) <= set(speech.labels)]
    (tmp_path / "lexicon.txt").write_text("".join(lines))
    (tmp_path / "tokens.txt").write_text("\n".join(["-", *speech.labels[1:]]))
    return str(tmp_path / "lexicon.txt"), str(tmp_path / "tokens.txt"), speech.lm


def plain(hypothesis):
    tokens, words, score, timesteps = hypothesis
    return tokens.tolist(), words, round(score, 3), timesteps.tolist(), tokens.dtype, timesteps.dtype


def both(emissions, *arguments, **options):
    return [plain(module.ctc_decoder(*arguments, **options)(emissions)[0][0]) for module in (ours, real)]


def test_signatures_are_torchaudios():
    mine, theirs = (inspect.signature(module.ctc_decoder).parameters.values() for module in (ours, real))
    assert [(p.name, p.default) for p in mine] == [(p.name, p.default) for p in theirs]
    assert set(real._ctc_decoder.__all__) == set(ours.__all__)
    assert ours.CTCHypothesis._fields == real.CTCHypothesis._fields


@pytest.mark.parametrize("ending", [("|",), ("-", "|", "-", "-")])
@pytest.mark.parametrize("options", [{}, {"lm_weight": 0.7, "word_score": -0.4}, {"sil_score": 0.3}])
def test_a_hypothesis_is_torchaudios(lexicon, toy_lm, batch, options, ending):
    logits = batch("-", "a", "a", "b", "|", "-", EITHER, *ending) + 0.25
    mine, theirs = both(logits, lexicon, TOKENS, toy_lm, **options)
    assert mine == theirs
    assert mine[1] == ["ab", "b"]


def test_without_a_lexicon_the_lm_is_of_tokens(write_arpa, tmp_path, batch):
    lm = write_arpa(tmp_path / "chars.arpa", {"a": -1, "b": -1, "c": -1, "|": -1, "| b": -0.1})
    (tmp_path / "lm_dict.txt").write_text("\n".join([*TOKENS, "<unk>"]))
    mine, theirs = both(batch("c", "|", EITHER, "-"), None, TOKENS, lm, str(tmp_path / "lm_dict.txt"))
    assert mine == theirs
    assert mine[:2] == ([1, 4, 1, 3, 1], [])
    mine, theirs = both(batch("c", "|", EITHER, "-"), None, TOKENS)
    assert mine == theirs


def test_the_lexicon_is_closed_unless_unk_score_is_finite(lexicon, toy_lm, batch):
    emissions = batch("a", "|", {"c": 0.9999, "b": 0.0001}, "|")
    mine, theirs = both(emissions, lexicon, TOKENS, toy_lm, lm_weight=0.2)
    assert mine == theirs
    assert mine[1] == ["a", "b"]
    opened = ours.ctc_decoder(lexicon, TOKENS, toy_lm, lm_weight=0.2, unk_score=0, unk_word="?")
    assert opened(emissions)[0][0].words == ["a", "?"]


def test_homophones_and_token_aliases(write_arpa, tmp_path, batch):
    lm = write_arpa(tmp_path / "lm.arpa", {"two": -2, "to": -1, "bee": -1, "bee two": -0.1})
    (tmp_path / "sounds.txt").write_text("two a c |\nto A c |\nbee b |\n")
    (tmp_path / "tokens.txt").write_text("-\n|\na A\nb\nc\n")
    files = str(tmp_path / "sounds.txt"), str(tmp_path / "tokens.txt"), lm
    mine, theirs = both(batch("a", "c", "|", "b", "|", "a", "c", "|"), *files)
    assert mine == theirs
    assert mine[1] == ["to", "bee", "two"]


@pytest.mark.parametrize("with_lexicon", [True, False])
def test_an_lm_class_of_the_users(with_lexicon, lexicon, tmp_path, batch):
    (tmp_path / "words.txt").write_text("ab\nba\na\nb\n<unk>\n")

    def best(module):
        class LikesThree(module.CTCDecoderLM):
            def start(self, start_with_nothing):
                return module.CTCDecoderLMState()

            def score(self, state, usr_token_idx):
                return state.child(usr_token_idx), -0.25 if usr_token_idx == 3 else -1.0

            def finish(self, state):
                return state.child(-1), -0.5

        files = (
            {"lexicon": lexicon, "lm_dict": str(tmp_path / "words.txt")}
            if with_lexicon
            else {"lexicon": None}
        )
        emissions = batch("a", "|", EITHER, "|" if with_lexicon else "-")
        return plain(module.ctc_decoder(tokens=TOKENS, lm=LikesThree(), **files)(emissions)[0][0])

    assert best(ours) == best(real)
    assert best(ours)[0] == [1, 2, 1, 3, 1]


@pytest.mark.parametrize("nbest", [1, 4])
def test_streaming_equals_offline(speech, speech_files, nbest):
    decoder = ours.ctc_decoder(*speech_files, nbest=nbest, sil_score=-0.5)
    for emissions in map(torch.from_numpy, speech.emissions[:2]):
        decoder.decode_begin()
        for chunk in emissions.split(37):
            decoder.decode_step(chunk)
        before_the_end = decoder.get_final_hypothesis()
        decoder.decode_end()
        offline = list(map(plain, decoder(emissions[None])[0]))
        assert list(map(plain, decoder.get_final_hypothesis())) == list(map(plain, before_the_end)) == offline
        assert len({tuple(words) for _, words, *_ in offline}) == nbest


def test_mistakes_are_named(lexicon, batch, tmp_path):
    (tmp_path / "bad.txt").write_text("z z |\n")
    for call, message in (
        (lambda: ours.ctc_decoder(lexicon, TOKENS, blank_token="<pad>"), "blank_token is '<pad>'"),
        (lambda: ours.ctc_decoder(tmp_path / "bad.txt", TOKENS), r"bad.txt: spells with \['z'\]"),
        (lambda: ours.ctc_decoder(lexicon, [*TOKENS, "a"]), "lists 'a' twice"),
        (lambda: ours.ctc_decoder(lexicon, TOKENS).decode_step(batch("a")[0]), "decode_begin"),
        (lambda: ours.ctc_decoder(lexicon, TOKENS)(batch("a"), torch.tensor([2])), "its length is 2"),
    ):
        with pytest.raises(InputError, match=message):
            call()
    assert ours.ctc_decoder(lexicon, TOKENS)(batch("a")[:, :0])[0][0].words == []


def test_the_pages_example(examples, speech, speech_files, capsys):
    Path("lm.bin").symlink_to(speech.lm)
    np.save("logits.npy", speech.emissions[0])
    assert examples("torchaudio.md")["best"].words[:5] == ["as", "i", "approached", "the", "city"]
    assert capsys.readouterr().out.splitlines()[-1].startswith("as i approached the city")
