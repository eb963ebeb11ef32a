import gzip
import inspect
import json
import pickle
from multiprocessing.pool import ThreadPool
from pathlib import Path

import kenlm
import numpy as np
import pyctcdecode as real
import pytest
from pyctcdecode.language_model import MultiLanguageModel as RealMulti

from lmdecode import InputError, NgramLM
from lmdecode.compat import pyctcdecode as ours
from lmdecode.compat.pyctcdecode.language_model import (
    AbstractLanguageModel,
    LMState,
    load_unigram_set_from_arpa,
)
from lmdecode.text.error_rates import error_rate

LABELS = ["", " ", "a", "b", "c"]
EITHER = {"a": 0.5, "b": 0.5}
METHODS = {
    "BeamSearchDecoderCTC": "__init__ decode decode_beams decode_batch decode_beams_batch reset_params "
    "save_to_dir load_from_dir load_from_hf_hub cleanup clear_class_models parse_directory_contents",
    "LanguageModel": "__init__ score score_partial_token get_start_state reset_params "
    "save_to_dir load_from_dir parse_directory_contents",
    "Alphabet": "__init__ build_alphabet dumps loads",
}


def parameters(function):
    return [
        (p.name, p.default) for p in inspect.signature(function).parameters.values() if p.name != "neural_lm"
    ]


def test_signatures_are_pyctcdecodes():
    assert parameters(ours.build_ctcdecoder) == parameters(real.build_ctcdecoder)
    assert parameters(ours.MultiLanguageModel) == parameters(RealMulti)
    for owner, methods in METHODS.items():
        for method in methods.split():
            mine, theirs = (parameters(getattr(getattr(module, owner), method)) for module in (ours, real))
            assert mine == theirs, f"{owner}.{method}"


@pytest.mark.parametrize(
    "labels",
    [
        ["<pad>", "<s>", "</s>", "<unk>", "|", "A"],
        [" ", "a", "|", "_"],
        ["a", "[UNK]", "[PAD]", "_", "|"],
        [" ", "a"],
        ["<unk>", "▁", "▁a", "b", "|"],
        ["[PAD]", "[UNK]", "[CLS]", "a", "##b"],
    ],
)
def test_alphabets_are_normalised_alike(labels):
    text = real.Alphabet.build_alphabet(labels).dumps()
    assert ours.Alphabet.build_alphabet(labels).dumps() == ours.Alphabet.loads(text).dumps() == text


@pytest.mark.parametrize("boundaries", [True, False])
def test_beams_have_pyctcdecodes_frames_and_scores(toy_lm, frames, boundaries):
    logits = frames(LABELS, "", "a", "a", "b", "", " ", EITHER, "")
    mine, theirs = (
        module.build_ctcdecoder(
            LABELS, toy_lm, alpha=0.7, beta=0.4, lm_score_boundary=boundaries
        ).decode_beams(logits)
        for module in (ours, real)
    )
    assert [beam[0] for beam in mine] == [beam[0] for beam in theirs] == ["ab b", "ab a"]
    for beam, expected in zip(mine, theirs, strict=True):
        assert beam[2] == expected[2]
        assert beam[3:] == pytest.approx(expected[3:], abs=1e-4)


def test_subwords_and_no_lm(frames):
    labels = ["<unk>", "▁", "▁a", "b"]
    logits = frames([*labels, ""], "▁a", "b", "", "▁", "b")
    mine, theirs = (module.build_ctcdecoder(labels).decode_beams(logits)[0] for module in (ours, real))
    assert mine[:2] == theirs[:2] == ("ab b", None)
    assert ours.build_ctcdecoder(labels).decode(frames([*labels, ""], "▁a", "<unk>", "b")) == "a ⁇ b"


def test_real_speech_is_decoded_no_worse(speech):
    words = NgramLM(speech.lm).words
    mine, theirs = (
        module.build_ctcdecoder(speech.labels, speech.lm, words).decode_batch(None, speech.emissions)
        for module in (ours, real)
    )
    assert error_rate(speech.references, mine) <= error_rate(speech.references, theirs)


def test_batches_equal_single_calls(speech):
    decoder, batch = ours.build_ctcdecoder(speech.labels, speech.lm), speech.emissions[:6]
    singles = [decoder.decode_beams(logits, beam_width=8) for logits in batch]
    with ThreadPool(2) as pool:
        beams = decoder.decode_beams_batch(pool, batch, beam_width=8)
        assert decoder.decode_batch(pool, batch, beam_width=8) == [found[0][0] for found in singles]
    assert beams == [[(text, *rest) for text, _, *rest in found] for found in singles]
    assert all(len(found) <= 8 and found[-1][-1] >= found[0][-1] - 10 for found in beams)
    assert pickle.loads(pickle.dumps(decoder)).decode_beams(batch[0], beam_width=8) == singles[0]


@pytest.mark.parametrize("module", [ours, real])
def test_state_weights_and_hotwords_act_alike(module, toy_lm, frames):
    decoder, either = module.build_ctcdecoder(LABELS, toy_lm), frames(LABELS, {"a": 0.52, "b": 0.48})
    state = decoder.decode_beams(frames(LABELS, "a", "b"))[0][1]
    assert decoder.decode(either) == "a"
    assert decoder.decode(either, lm_start_state=state) == "b"
    assert decoder.decode(either, hotwords=["b"]) == "b"
    assert decoder.decode(either, hotwords=["b"], hotword_weight=0.1) == "a"
    decoder.reset_params(alpha=0.0)
    assert decoder.decode(either, lm_start_state=state) == "a"
    decoder._language_model.alpha = 0.5
    assert decoder.decode(either, lm_start_state=state) == "b"


def test_state_is_bounded():
    assert LMState("a " * 500).after("b c").text.split() == ["a"] * 62 + ["b", "c"]


@pytest.mark.parametrize("boundaries", [True, False])
def test_language_model_scores_are_pyctcdecodes(speech, boundaries):
    def scores(module):
        unigrams = ["the", "old", "man", "manner"]
        model = module.LanguageModel(kenlm.Model(speech.lm), unigrams, 0.6, 0.3, -4.0, boundaries)
        state, found = model.get_start_state(), [model.order]
        for word in ["the", "old", "man", "said", "zzyzx", "the", "man"]:
            score, state = model.score(state, word, is_last_word=word == "man")
            found += [score, model.score_partial_token(word[:2]), model.score_partial_token(word * 3)]
        return found

    assert scores(ours) == pytest.approx(scores(real), abs=1e-4)


def test_several_models_are_averaged(toy_lm, write_arpa, tmp_path, frames):
    other = write_arpa(tmp_path / "other.arpa", {"a": -2, "b": -0.5, "ab": -1, "ab a": -0.3})

    def beams(module, multi):
        models = [
            module.LanguageModel(kenlm.Model(path), load_unigram_set_from_arpa(path), alpha, beta)
            for path, alpha, beta in ((toy_lm, 0.3, 1.0), (other, 0.9, 0.2))
        ]
        decoder = module.BeamSearchDecoderCTC(module.Alphabet.build_alphabet(LABELS), multi(models))
        return {beam[0]: beam[-1] for beam in decoder.decode_beams(frames(LABELS, "a", "b", " ", EITHER))}

    assert beams(ours, ours.MultiLanguageModel) == pytest.approx(beams(real, RealMulti), abs=1e-4)


def test_a_model_class_of_the_users(frames):
    class EndsInB(AbstractLanguageModel):
        order = 2

        def get_start_state(self):
            return 0

        def score_partial_token(self, partial_token):
            return 0.0

        def score(self, prev_state, word, is_last_word=False):
            return -prev_state - 1.0 - 2 * (is_last_word and word != "b"), prev_state + 1

    logits = frames(LABELS, "a", " ", {"a": 0.6, "b": 0.4})
    mine, theirs = (
        {
            b[0]: b[-1]
            for b in m.BeamSearchDecoderCTC(m.Alphabet(LABELS, False), EndsInB()).decode_beams(logits)
        }
        for m in (ours, real)
    )
    assert list(mine) == ["a b", "a a"]
    assert mine == pytest.approx(theirs, abs=1e-4)


def test_a_neural_lm_joins_the_ngram(hub, speech, frames, tmp_path, caplog):
    rows = [row for letter in "the|capital|of|france|is|par" for row in (letter, "<pad>")]
    logits = frames(speech.labels, *rows, {"i": 0.1, "t": 0.9}, "s")
    assert ours.build_ctcdecoder(speech.labels, speech.lm).decode(logits).endswith("parts")
    lm = {hub("HuggingFaceTB/SmolLM2-135M"): 2.0}
    decoder = ours.build_ctcdecoder(speech.labels, speech.lm, alpha=0.1, neural_lm=lm)
    assert decoder.decode(logits) == decoder.decode_beams(logits)[0][0] == "the capital of france is paris"
    decoder.save_to_dir(tmp_path)
    assert "pass neural_lm= again" in caplog.text


@pytest.mark.filterwarnings("ignore:.*there is no kenlm_model_path")
@pytest.mark.parametrize(("writer", "reader"), [(ours, real), (real, ours)])
@pytest.mark.parametrize("with_lm", [True, False])
def test_a_folder_saved_by_either_opens_in_the_other(writer, reader, with_lm, toy_lm, tmp_path, frames):
    folder = tmp_path / "saved"
    folder.mkdir()
    saved = writer.build_ctcdecoder(LABELS, toy_lm if with_lm else None, None, 0.8, 0.1, -7.0, False)
    saved.save_to_dir(folder)
    logits = frames(LABELS, "a", "b", " ", {"a": 0.6, "b": 0.4})
    loaded = reader.BeamSearchDecoderCTC.load_from_dir(str(folder), "utf-8")
    assert loaded.decode(logits) == ("ab b" if with_lm else "ab a")
    assert loaded.decode_beams(logits)[0][-1] == pytest.approx(saved.decode_beams(logits)[0][-1], abs=1e-4)
    if with_lm:
        assert loaded._language_model.serializable_attrs == saved._language_model.serializable_attrs


@pytest.mark.parametrize("name", ["packed.arpa.gz", "packed.lm.gz"])
def test_a_compressed_model_is_saved_as_pyctcdecode_needs_it(name, toy_lm, tmp_path, frames):
    (tmp_path / name).write_bytes(gzip.compress(Path(toy_lm).read_bytes()))
    ours.build_ctcdecoder(LABELS, tmp_path / name).save_to_dir(tmp_path / "saved")
    loaded = real.BeamSearchDecoderCTC.load_from_dir(str(tmp_path / "saved"))
    assert loaded.decode(frames(LABELS, "a", "b", " ", EITHER)) == "ab b"
    with pytest.raises(InputError, match="already holds packed"):
        ours.build_ctcdecoder(LABELS, toy_lm).save_to_dir(tmp_path / "saved")


def test_unigrams_give_a_bare_binary_its_words_through_a_save(speech, data, tmp_path):
    bare = data / "kenlm/word4.probing-novocab.bin"
    ours.build_ctcdecoder(speech.labels, bare, NgramLM(speech.lm).words).save_to_dir(tmp_path)
    ours.BeamSearchDecoderCTC.load_from_dir(tmp_path).save_to_dir(tmp_path)
    expected = ours.build_ctcdecoder(speech.labels, speech.lm).decode_batch(None, speech.emissions)
    assert ours.BeamSearchDecoderCTC.load_from_dir(tmp_path).decode_batch(None, speech.emissions) == expected


def test_loading_from_the_hubs_cache(toy_lm, tmp_path, frames):
    repository, commit = tmp_path / "models--owner--model", "0" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    real.build_ctcdecoder(LABELS, toy_lm).save_to_dir(repository / "snapshots" / commit)
    decoder = ours.BeamSearchDecoderCTC.load_from_hf_hub(
        "owner/model", str(tmp_path), revision=commit, local_files_only=True
    )
    assert decoder.decode(frames(LABELS, "a", "b", " ", EITHER)) == "ab b"


def test_mistakes_are_named(toy_lm, frames):
    decoder, logits = ours.build_ctcdecoder(LABELS, toy_lm), frames(LABELS, "a")
    for call, message in (
        (lambda: ours.build_ctcdecoder(["a", "a"]), "'a' is given twice"),
        (lambda: ours.build_ctcdecoder(["▁a", " "]), "holds a space"),
        (lambda: ours.build_ctcdecoder(LABELS, "absent.bin"), "absent.bin"),
        (lambda: decoder.decode(logits[:, :3]), "3 columns"),
        (lambda: decoder.decode(logits, beam_prune_logp=10), "beam_prune_logp is 10"),
        (lambda: decoder.decode(logits, lm_start_state="ab"), "lm_start_state is a str"),
        (lambda: decoder.reset_params(alpha="high"), "alpha is a number"),
    ):
        with pytest.raises(InputError, match=message):
            call()
    assert decoder.decode_beams(logits[:0])[0][::2][:2] == ("", [])


def test_the_pages_example(examples, speech):
    Path("labels.json").write_text(json.dumps(speech.labels))
    Path("lm.bin").symlink_to(speech.lm)
    np.save("logits.npy", speech.emissions[0])
    found = examples("pyctcdecode.md")
    assert found["text"].startswith("as i approached the city")
    assert (
        real.BeamSearchDecoderCTC.load_from_dir("saved").decode(found["logits"]).startswith("as i approached")
    )
