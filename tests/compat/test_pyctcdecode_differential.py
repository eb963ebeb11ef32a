"""The same calls through pyctcdecode and through its adapter, argument by argument."""

import gc
import gzip
import inspect
import math
import pickle
import re
import warnings
from importlib import import_module
from pathlib import Path

import kenlm
import numpy as np
import pyctcdecode as real
import pytest

from lmdecode import InputError
from lmdecode.compat import pyctcdecode as ours

LABELS = ["", " ", "a", "b", "c"]
EITHER = {"a": 0.52, "b": 0.48}


def part(module, name):
    return import_module(f"{module.__name__}.{name}")


def agreed(build, logits, **options):
    """The texts, once both decoders are found to give the same beams."""
    mine, theirs = (build(module).decode_beams(logits, **options) for module in (ours, real))
    assert [(beam[0], beam[2]) for beam in mine] == [(beam[0], beam[2]) for beam in theirs]
    np.testing.assert_allclose([beam[3:] for beam in mine], [beam[3:] for beam in theirs], atol=1e-3)
    return [beam[0] for beam in mine]


def built(*arguments, **options):
    return lambda module: module.build_ctcdecoder(*arguments, **options)


def around(module, model):
    return module.BeamSearchDecoderCTC(module.Alphabet.build_alphabet(LABELS), model)


@pytest.mark.parametrize(
    ("unigrams", "offset", "best"),
    [(None, -10.0, "ab b"), (["a", "ab"], -10.0, "ab a"), (["a", "ab"], -0.5, "ab b")],
)
def test_words_outside_the_unigrams_pay_the_offset(unigrams, offset, best, toy_lm, frames):
    build = built(LABELS, toy_lm, unigrams, unk_score_offset=offset)
    assert agreed(build, frames(LABELS, *"ab ", EITHER), beam_prune_logp=-40)[0] == best


@pytest.mark.parametrize(("offset", "best"), [(0.0, "a c"), (-1.0, "a c"), (-20.0, "a b")])
def test_an_unknown_word_costs_unk_and_the_offset(offset, best, toy_lm, frames):
    logits = frames(LABELS, *"a ", {"c": 0.99, "b": 0.01})
    assert agreed(built(LABELS, toy_lm, unk_score_offset=offset), logits, beam_prune_logp=-40)[0] == best
    decoder = ours.build_ctcdecoder(LABELS, toy_lm, unk_score_offset=-5.0)
    decoder.decode(logits)
    decoder.reset_params(unk_score_offset=offset)
    assert decoder.decode(logits) == pickle.loads(pickle.dumps(decoder)).decode(logits) == best


def test_a_lower_offset_never_favours_an_unknown_word(toy_lm, frames):
    def scores(module):
        decoders = [
            module.build_ctcdecoder(LABELS, toy_lm, unk_score_offset=-1.0 * n) for n in range(0, 24, 2)
        ]
        return np.array([decoder.decode_beams(frames(LABELS, *"a cab"))[0][-1] for decoder in decoders])

    mine, theirs = scores(ours), scores(real)
    assert (np.diff(mine) <= 0).all() and (mine >= theirs - 1e-3).all()
    np.testing.assert_allclose(mine[[0, -2, -1]], theirs[[0, -2, -1]], atol=1e-3)


def test_unknown_words_are_not_glued(toy_lm, frames):
    logits = frames(LABELS, "c", {" ": 0.99, "": 0.01}, "a", "c")
    assert real.build_ctcdecoder(LABELS, toy_lm).decode(logits) == "cac"
    assert ours.build_ctcdecoder(LABELS, toy_lm).decode(logits) == "c ac"


def test_without_spaces_the_offset_is_for_each_character(write_arpa, tmp_path, frames):
    labels = ["", *"今天气汽车"]
    lm = write_arpa(tmp_path / "zh.arpa", {"今天": -1, "天气": -1, "今天 天气": -1})
    free, priced = (
        ours.build_ctcdecoder(labels, lm, None, 1.0, 0.0, offset).decode_beams(frames(labels, *"汽车"))[0]
        for offset in (0.0, -0.1)
    )
    assert free[-1] - priced[-1] == pytest.approx(0.2 * math.log(10), abs=1e-3)


@pytest.mark.parametrize(("least", "count"), [(-5.0, 3), (-1.3, 2), (-1.0, 1), (-0.1, 1), (0.0, 1), (1.0, 1)])
def test_token_min_logp_is_absolute(least, count, frames):
    logits = frames(LABELS, {"a": 0.45, "b": 0.3, "c": 0.25}) + 7
    assert agreed(built(LABELS), logits, token_min_logp=least) == ["a", "b", "c"][:count]


@pytest.mark.parametrize("with_lm", [True, False])
@pytest.mark.parametrize(("rest", "count"), [("", 2), (" ab", 2), (" ab ba", 1)])
def test_prune_history_keeps_one_of_those_that_end_alike(rest, count, with_lm, toy_lm, frames):
    build, logits = built(LABELS, toy_lm if with_lm else None), frames(LABELS, EITHER, *rest)
    assert len(agreed(build, logits)) == 2
    assert len(agreed(build, logits, prune_history=True)) == count
    assert len(build(ours).decode_beams_batch(None, [logits], prune_history=True)[0]) == count


def test_prune_history_counts_a_word_that_a_space_has_finished(frames):
    assert agreed(built(LABELS), frames(LABELS, EITHER, *" ab "), prune_history=True) == ["a ab"]


@pytest.mark.parametrize("with_lm", [True, False])
@pytest.mark.parametrize(
    ("label", "text"),
    [("<laugh>", "<laugh>"), ("[noise]", "[noise]"), ("<unk>", "⁇"), ("⁇", "⁇"), ("[X]", "[X]")],
)
def test_special_labels_are_text(label, text, with_lm, write_arpa, tmp_path, frames):
    labels = [*LABELS, label]
    lm = write_arpa(
        tmp_path / "lm.arpa", {"a": -1, "ab": -1, "<laugh>": -2, "[noise]": -2, "a <laugh>": -0.2}
    )
    logits = frames(labels, *"a ", label, *" ab")
    assert agreed(built(labels, lm, unk_score_offset=-1.0) if with_lm else built(labels), logits) == [
        f"a {text} ab"
    ]


def test_the_unknown_subword_is_a_word(frames):
    labels = ["<unk>", "▁", "▁a", "b", ""]
    assert agreed(built(labels), frames(labels, "▁a", "<unk>", "b")) == ["a ⁇ b"]


def kenlm_state(model, words):
    state = kenlm.State()
    for word in words:
        before, state = state, kenlm.State()
        model.BeginSentenceWrite(state) if word == "<s>" else model.BaseScore(before, word, state)
    return state


@pytest.mark.parametrize(("words", "best"), [([], "a"), (["<s>"], "c"), (["ab"], "b"), (["<s>", "zz"], "a")])
def test_a_kenlm_state_starts_the_search(words, best, write_arpa, tmp_path, frames):
    lm = write_arpa(tmp_path / "lm.arpa", {"a": -1, "b": -2, "c": -2, "ab": -1, "<s> c": -0.1, "ab b": -0.1})
    state, logits = kenlm_state(kenlm.Model(lm), words), frames(LABELS, {"a": 0.35, "b": 0.33, "c": 0.32})
    assert agreed(built(LABELS, lm), logits, lm_start_state=state)[0] == best


@pytest.mark.parametrize("name", ["word4.probing.bin", "word4.trie.bin", "word4.arpa.gz"])
def test_the_words_of_a_kenlm_state_are_found_in_each_kind_of_file(name, data, tmp_path):
    path = data / "kenlm" / name
    if path.suffix == ".gz":
        (tmp_path / "lm.arpa").write_bytes(gzip.decompress(path.read_bytes()))
        path = tmp_path / "lm.arpa"
    model = kenlm.Model(str(path))
    wrapped, words = ours.LanguageModel(model), (data / "kenlm/corpus.txt").read_text().split()[:6]
    for end in range(len(words)):
        state = kenlm_state(model, ["<s>", *words[:end]])
        by_text = wrapped.score(wrapped.as_text(state), words[end])[0]
        assert by_text == pytest.approx(real.LanguageModel(model).score(state, words[end])[0], abs=1e-4)


def test_a_state_of_another_model_is_refused(toy_lm, speech, frames):
    foreign = kenlm_state(kenlm.Model(speech.lm), ["of", "the"])
    with pytest.raises(InputError, match=r"is not one of .*toy\.arpa"):
        ours.build_ctcdecoder(LABELS, toy_lm).decode(frames(LABELS, "a"), lm_start_state=foreign)


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_kenlm_model_outlives_its_file(fate, toy_lm, write_arpa, frames):
    model, logits = kenlm.Model(toy_lm), frames(LABELS, *"ab ", EITHER)
    Path(toy_lm).unlink()
    if fate == "replaced":
        write_arpa(Path(toy_lm), {"a": -0.1, "b": -3, "ab": -2, "ab a": -0.01})

    def build(module):
        return around(module, module.LanguageModel(model, ["a", "b", "ab"]))

    with pytest.warns(UserWarning, match="cannot be read from its file"):
        assert agreed(build, logits) == ["ab b", "ab a"]
        assert agreed(build, logits[-1:], lm_start_state=kenlm_state(model, ["ab"])) == ["b", "a"]


def test_a_kenlm_models_file_is_read_once(toy_lm):
    model = kenlm.Model(toy_lm)
    first, second = ours.LanguageModel(model), ours.LanguageModel(model, alpha=0.1)
    assert first.ngram is second.ngram is not None


@pytest.mark.parametrize("unigrams", [None, [], ["ab", "b", "zz"]])
def test_partial_tokens_score_alike(unigrams, toy_lm):
    mine, theirs = (
        m.LanguageModel(kenlm.Model(toy_lm), unigrams, unk_score_offset=-4.0) for m in (ours, real)
    )
    for token in ("a", "ab", "ba", "z", "abababababab"):
        assert mine.score_partial_token(token) == theirs.score_partial_token(token)


def test_a_subclass_steers_with_partial_tokens_and_has_kenlms_states(toy_lm, frames):
    def build(module):
        class Wary(module.LanguageModel):
            def score_partial_token(self, partial_token):
                return -50.0 * partial_token.startswith("b")

            def score(self, prev_state, word, is_last_word=False):
                assert isinstance(prev_state, kenlm.State)
                return super().score(prev_state, word, is_last_word)

        return around(module, Wary(kenlm.Model(toy_lm)))

    assert agreed(build, frames(LABELS, *"ab ", EITHER, "", "")) == ["ab a"]


def test_hotword_scorers_score_alike():
    for hotwords in (None, [" "], ["new york", "newton", "u.s."]):
        mine, theirs = (
            part(m, "language_model").HotwordScorer.build_scorer(hotwords, 3.0) for m in (ours, real)
        )
        for text in ("ne", "newt", "york", "york, new newton", "u.s. uxsx", "x"):
            assert mine.score(text) == theirs.score(text)
            assert mine.score_partial_token(text) == theirs.score_partial_token(text)
            assert (text in mine) == (text in theirs)


@pytest.mark.parametrize("name", ["alphabet", "constants", "language_model", "decoder"])
def test_every_public_name_is_there(name):
    mine, theirs = part(ours, name), part(real, name)
    for key, value in vars(theirs).items():
        if key.isupper() and re.search(rf"^{key}\b", inspect.getsource(theirs), re.MULTILINE):
            found = getattr(mine, key)
            assert found == (pytest.approx(value) if isinstance(value, float) else value), key
        elif key[0] != "_" and getattr(value, "__module__", None) == theirs.__name__ and callable(value):
            assert {member for member in dir(value) if member[0] != "_"} <= set(dir(getattr(mine, key))), key


@pytest.mark.parametrize(
    ("owner", "names", "good"),
    [
        ("LanguageModel", "attrs.json unigrams.txt lm.binary .hidden __pycache__", True),
        ("LanguageModel", "attrs.json lm.arpa", False),
        ("LanguageModel", "attrs.json unigrams.txt lm.txt", False),
        ("LanguageModel", "attrs.json unigrams.txt lm.bin notes", False),
        ("BeamSearchDecoderCTC", "alphabet.json", True),
        ("BeamSearchDecoderCTC", "alphabet.json language_model README", True),
        ("BeamSearchDecoderCTC", "alphabet.json README", False),
        ("BeamSearchDecoderCTC", "language_model", False),
    ],
)
def test_folders_are_parsed_alike(owner, names, good, tmp_path):
    for name in names.split():
        (tmp_path / name).touch()

    def parsed(module):
        try:
            return getattr(module, owner).parse_directory_contents(str(tmp_path))
        except ValueError:
            return None

    assert parsed(ours) == parsed(real)
    assert bool(parsed(ours)) == good


def test_unigrams_that_the_labels_cannot_spell_are_warned_about(caplog):
    part(real, "alphabet").verify_alphabet_coverage(real.Alphabet(LABELS, False), ["xyz", "ab"])
    assert "don't seem to agree" in caplog.text
    with pytest.warns(UserWarning, match="'xyz', which the labels lack"):
        part(ours, "alphabet").verify_alphabet_coverage(ours.Alphabet(LABELS, False), ["xyz", "ab"])


@pytest.mark.parametrize("module", [ours, real])
def test_the_model_container_holds_the_lm_in_use(module, toy_lm, frames):
    decoder, logits = module.build_ctcdecoder(LABELS, toy_lm), frames(LABELS, *"ab ", EITHER)
    container = module.BeamSearchDecoderCTC.model_container
    assert (container[decoder._model_key].order, decoder.decode(logits)) == (2, "ab b")
    container[decoder._model_key] = None
    assert decoder.decode(logits) == "ab a"
    decoder.cleanup()
    assert decoder._model_key not in container


def test_the_model_container_keeps_nothing_alive(toy_lm):
    decoder = ours.build_ctcdecoder(LABELS, toy_lm)
    copy = pickle.loads(pickle.dumps(decoder))
    keys = decoder._model_key, copy._model_key
    del decoder
    gc.collect()
    assert [key in copy.model_container for key in keys] == [False, True]


def test_an_argument_without_effect_is_warned_about(toy_lm, write_arpa, tmp_path, data, speech, frames):
    plain, logits = ours.build_ctcdecoder(LABELS), frames(LABELS, "a")
    letters = write_arpa(tmp_path / "letters.arpa", {"a": -1, "b": -1, "c": -1, "<space>": -1, "a b": -1})
    bare = data / "kenlm/word4.probing-novocab.bin"
    unlike = ours.MultiLanguageModel([ours.LanguageModel(toy_lm, score_boundary=b) for b in (True, False)])
    for call, message in (
        (lambda: ours.build_ctcdecoder(LABELS, None, ["a"], 0.9), "unigrams, alpha: no effect"),
        (lambda: plain.reset_params(beta=1.0), "beta: no effect"),
        (lambda: plain.decode(logits, lm_start_state=kenlm.State()), "lm_start_state: no effect"),
        (lambda: ours.LanguageModel(toy_lm).reset_params(gamma=1.0), "gamma: no effect"),
        (lambda: ours.LanguageModel(toy_lm, ["A", "B"]), "only 0 of the 2 unigrams"),
        (lambda: ours.build_ctcdecoder(LABELS, letters, ["a"]), "unigrams: .* not a model of words"),
        (lambda: ours.build_ctcdecoder(speech.labels, bare, unk_score_offset=-1.0), "has no word list"),
        (lambda: around(ours, unlike).decode(logits), "differ in score_boundary"),
    ):
        with pytest.warns(UserWarning, match=message):
            call()
    with warnings.catch_warnings(action="error"):
        assert ours.build_ctcdecoder(LABELS, toy_lm, ["a", "b"]).decode(logits) == "a"
        assert ours.build_ctcdecoder(LABELS, letters).decode(logits) == "a"
