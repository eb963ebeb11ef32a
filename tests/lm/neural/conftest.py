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
