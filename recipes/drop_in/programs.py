"""Programs as users of pyctcdecode and torchaudio write them. Each takes the module that it would import."""

from types import ModuleType

import torch

from recipes.common.systems import Decode, Torchaudio


def pyctcdecode_text(module: ModuleType, files: Torchaudio) -> Decode:
    decoder = module.build_ctcdecoder(files.arguments["tokens"], str(files.task.lm), files.task.words)
    return lambda logits: decoder.decode(logits).upper()


def pyctcdecode_beams(module: ModuleType, files: Torchaudio) -> Decode:
    decoder = module.build_ctcdecoder(files.arguments["tokens"], str(files.task.lm), files.task.words)
    return lambda logits: decoder.decode_beams(logits)[0][0].upper()


def torchaudio_words(module: ModuleType, files: Torchaudio) -> Decode:
    torch.set_num_threads(1)
    decoder = module.ctc_decoder(**files.arguments)
    return lambda logits: " ".join(decoder(torch.from_numpy(logits)[None])[0][0].words).upper()
