"""The run of `score`: from two files of texts to their error rates."""

import logging

from lmdecode.collection.store import is_collection
from lmdecode.collection.texts import texts_in
from lmdecode.datasets.references import read_pair
from lmdecode.errors import InputError
from lmdecode.progress import some
from lmdecode.storage.files import StrPath
from lmdecode.text.scoring import Scores, score_texts

logger = logging.getLogger(__name__)


def score_files(
    references: StrPath,
    hypotheses: StrPath | None = None,
    *,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    normalize: str | None = None,
) -> Scores:
    """What `lmdecode score` does: count word and character errors. Its flags are the keywords.

    A collection gives its ground truth as `references`, and the machine's reading as `hypotheses`. By itself
    it gives both.

    >>> lmdecode.score_files("examples/line.tsv", "notes.collection").by_metric["cer"].edits.rate
    0.0
    """
    if hypotheses is None and not is_collection(references):
        raise InputError(f"{references}: name the results to score after it; only a collection holds both")
    expected, found = read_pair(texts_in(references), texts_in(hypotheses or references, checked=False))
    scores = score_texts(
        expected, found, ignore_case=ignore_case, ignore_punctuation=ignore_punctuation, normalize=normalize
    )
    if scores.missing:
        logger.warning("no hypothesis for %s; their words count as deleted", some(scores.missing))
    if scores.extra and hypotheses:
        logger.warning("no reference for %s; they are left out", some(scores.extra))
    cased = [{text.isupper() for text in texts.values() if text} for texts in (expected, found)]
    if not (ignore_case or normalize) and cased in ([{True}, {False}], [{False}, {True}]):
        logger.warning("only one side is in upper case; --ignore-case may be what you want")
    return scores
