"""`lmdecode lm eval`, `score` and `sample`, for any kind of language model."""

import json
import logging
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.cli.lm_ngram import split_weights
from lmdecode.errors import InputError

Model = Annotated[str, Argument(help="An n-gram file, a model folder or a hub name.")]
Text = Annotated[list[Path], Argument(help="Text with a sentence a line, plain or compressed, or manifests.")]
Labels = Annotated[str | None, Option(help="Normalise the text to this recogniser's labels, as in training.")]
Device = Annotated[str, Option(help="For a neural model: cpu, cuda or cuda:N.")]


def eval_command(
    lm: Model,
    text: Text,
    others: Annotated[
        list[str] | None,
        Option("--with", help="Interpolate with this model. Repeat for more.", metavar="LM[=WEIGHT]"),
    ] = None,
    dev: Annotated[list[Path] | None, Option(help="Fit the weights of --with on this text.")] = None,
    continuous: Annotated[
        bool, Option("--continuous", help="Let a neural model run on from one line into the next.")
    ] = False,
    labels: Labels = None,
    device: Device = "cpu",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure a model's perplexity, cross-entropy and out-of-vocabulary rate on a text."""
    from lmdecode.lm.corpus import normalizer_for, read_text
    from lmdecode.lm.loading import load_lm
    from lmdecode.lm.perplexity import evaluate, fit_weights

    sources, given = split_weights(others or [])
    if bool(dev) != (bool(sources) and given is None):
        raise InputError("to interpolate, give either --with LM=WEIGHT, or --with LM and --dev TEXT")
    if sum(given or []) > 1:
        raise InputError(f"the weights of --with must sum to at most 1, because {lm} gets the rest")
    models = [load_lm(source, device=device) for source in [lm, *sources]]
    characters, normalizer = models[0].unit == "char", normalizer_for(labels, models[0].unit)
    weights = [1 - sum(given or []), *(given or [])]
    if dev:
        held_out = read_text(dev, characters=characters, normalizer=normalizer)
        weights = fit_weights(models, held_out, continuous=continuous)
        named = ", ".join(
            f"{name} {weight:.3f}" for name, weight in zip([lm, *sources], weights, strict=True)
        )
        logging.getLogger(__name__).info("weights: %s", named)
    lines = read_text(text, characters=characters, normalizer=normalizer)
    result = evaluate(dict(zip(models, weights, strict=True)), lines, continuous=continuous)
    if as_json:
        # JSON has no infinity, but its readers take this number for it.
        print(json.dumps(asdict(result)).replace("Infinity", "1e999"))
    else:
        print(f"perplexity     {result.perplexity:.2f}")
        print(f"cross-entropy  {result.cross_entropy_bits:.4f} bits")
        print(f"OOV rate       {result.oov_rate:.2%}")
        print(f"tokens         {result.tokens}")


def score_command(lm: Model, text: Text, labels: Labels = None, device: Device = "cpu") -> None:
    """Print each line after its natural log-probability and a tab."""
    from lmdecode.lm.corpus import normalizer_for, read_text
    from lmdecode.lm.loading import load_lm
    from lmdecode.lm.perplexity import score_lines

    model = load_lm(lm, device=device)
    normalizer = normalizer_for(labels, model.unit)
    lines = read_text(text, characters=model.unit == "char", normalizer=normalizer, keep_empty=True)
    while chunk := list(islice(lines, 1000)):
        for line, logprob in zip(chunk, score_lines(model, chunk), strict=True):
            print(f"{logprob:.4f}\t{line}")


def sample_command(
    lm: Model,
    prompt: Annotated[str, Option(help="What each line begins with.")] = "",
    count: Annotated[int, Option("--count", "-n", help="How many lines.")] = 1,
    temperature: Annotated[float, Option(help="Below 1 favours likely units; 0 takes the likeliest.")] = 1.0,
    max_length: Annotated[int, Option(help="The most units to draw for a line.")] = 200,
    seed: Annotated[int | None, Option(help="Makes the draws repeatable.")] = None,
    device: Device = "cpu",
) -> None:
    """Draw lines of text from a model."""
    from lmdecode.lm.loading import load_lm
    from lmdecode.lm.sampling import sample

    model = load_lm(lm, device=device)
    for line in sample(
        model, prompt=prompt, count=count, temperature=temperature, max_length=max_length, seed=seed
    ):
        print(" ".join(line.splitlines()))
