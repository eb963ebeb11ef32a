import random

import pytest

SUBJECTS = ["the cat", "a dog", "my aunt", "the old sailor"]
VERBS = ["saw", "liked", "painted", "followed"]
OBJECTS = ["the boat", "a red house", "Paris", "some birds"]


@pytest.fixture(scope="session")
def sentences():
    """A toy language of 64 equally likely sentences."""
    generator = random.Random(0)
    return [" ".join(map(generator.choice, (SUBJECTS, VERBS, OBJECTS))) for _ in range(600)]


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory, sentences):
    """pretrained("llama") is the folder of a tiny Hugging Face model with random weights."""
    import tokenizers
    import torch
    import transformers

    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(sentences, 330, special_tokens=["<|end|>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()), eos_token="<|end|>"
    )
    root = tmp_path_factory.mktemp("pretrained")

    def make(kind, positions=64, **options):
        folder = root / f"{kind}-{positions}"
        if not folder.exists():
            torch.manual_seed(0)
            config = transformers.AutoConfig.for_model(
                kind,
                vocab_size=len(tokenizer),
                hidden_size=64,
                intermediate_size=128,
                num_hidden_layers=2,
                num_attention_heads=4,
                num_key_value_heads=2,
                max_position_embeddings=positions,
                initializer_range=0.1,
                bos_token_id=0,
                eos_token_id=0,
                pad_token_id=None,
                **options,
            )
            transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(autouse=True, scope="module")
def no_plots():
    """Drawing the curves takes longer than training a tiny model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lmdecode.training.loop.write_plot", lambda *arguments: None)
        yield


@pytest.fixture(scope="session")
def trained(tmp_path_factory, sentences):
    """trained("lstm", "char") is the folder of a tiny model of the toy language."""
    from lmdecode.training.lm.trainer import train_neural_lm

    root = tmp_path_factory.mktemp("trained")

    def make(kind, unit="word"):
        folder = root / f"{kind}-{unit}"
        if not folder.exists():
            epochs = (4 if unit == "char" else 10) * (3 if kind == "awd-lstm" else 1)
            train_neural_lm(
                sentences, folder, kind=kind, unit=unit, preset="tiny", epochs=epochs, device="cpu"
            )
        return folder

    return make
