"""A summary in plain words, for someone who has never met a language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmdecode.report.analysis import BONUSES, Change, Explainer, Explanation
from lmdecode.report.recognizers import Part, parts
from lmdecode.report.summary import paired_p_value
from lmdecode.text.scripts import join_words

_EXAMPLES, _EXAMPLE_CONTEXT, _EXAMPLE_WORDS = 4, 3, 3
_CHANCE = 0.05
_MEDIA = {"seconds": "the sound", "pixels": "the image", "frames": "sound or an image"}
_ROLE = (
    "A language model (LM) has learnt from text which words are likely, "
    "and helps to choose among the possible readings."
)
_NO_LM = "No language model helped it to choose likely words; add one with --lm."
_LEARNT = "The recogniser has learnt {}, whose errors are left out here and flatter it in the tables."


@dataclass(frozen=True)
class Step:
    name: str
    kind: str
    figure: str
    detail: str = ""
    share: float | None = None
    """Its errors over those of the worst stage, if there are references."""


@dataclass(frozen=True)
class Example:
    item: int
    left: str
    before: str
    after: str
    right: str
    by: str


@dataclass(frozen=True)
class Findings:
    scope: str
    headline: str
    background: str
    steps: list[Step]
    caveat: str
    examples_title: str
    examples: list[Example]
    outlook: str
    """How many errors are expected, and where."""


def find(explainer: Explainer, items: Sequence[Explanation]) -> Findings:
    names = [stage.lm for stage in explainer.plan if stage.lm]
    subject = "The language models" if len(names) > 1 else "The language model" if names else "The search"
    scored = [item for item in items if item.edits]
    words = sum(len(item.result.words) for item in items)
    scope = f"{_counted(len(items), 'line')}, {_counted(words, 'word')}"
    if 0 < len(scored) < len(items):
        scope += f"; the right text is known for {_counted(len(scored), 'line')}"
    known = len(scored)
    scored = [item for item in scored if not (item.document and item.document.id in explainer.learnt)]
    if scored:
        headline, steps, caveat = _measured(explainer, scored, subject)
    else:
        changed = sum(_changed(item, 0, -1) for item in items)
        headline = f"{subject} changed {changed:,} of {_counted(words, 'word')}."
        steps = _changes(explainer, items)
        caveat = "To learn which changes are right, give the right text with --references FILE."
    if learnt := known - len(scored):
        left_out = _LEARNT.format(_counted(learnt, "line"))
        caveat = f"{left_out} {caveat}".strip() if scored else left_out
    steps = [*(_alone(part, len(items)) for part in parts(items, scored, explainer.key)), *steps]
    medium = _MEDIA[items[0].utterance.unit if items else "frames"]
    background = (
        f"The recogniser turns {medium} into letters, and is often unsure. {_ROLE if names else _NO_LM}"
    )
    if scored:
        background += " Errors are counted against the text that was given or accepted as right."
    title = "Some of the fixes" if scored else "Some of the changes"
    examples = _examples(items, bool(scored))
    return Findings(scope, headline, background, steps, caveat, title, examples, _outlook(items))


def _alone(part: Part, lines: int) -> Step:
    where = "" if part.lines == lines else f" in {_counted(part.lines, 'line')}, and added nothing elsewhere"
    kind = f"one of the recognisers; it had {part.share:.0%} of the say{where}"
    figure = f"{part.edits.rate:.1%} of words wrong" if part.edits else f"read {_counted(part.lines, 'line')}"
    return Step(f"{part.name} alone", kind, figure)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _changed(item: Explanation, before: int, after: int) -> int:
    pairs = zip(item.rows[before], item.rows[after], strict=True)
    return sum(max(len(old.words), len(new.words)) for old, new in pairs if old.text != new.text)


def _changes(explainer: Explainer, items: Sequence[Explanation]) -> list[Step]:
    first, *others = explainer.plan
    read = sum(len(cell.words) for item in items for cell in item.rows[0])
    steps = [Step(first.title, first.description, f"read {_counted(read, 'word')}")]
    for index, stage in enumerate(others):
        changed = sum(_changed(item, index, index + 1) for item in items)
        steps.append(Step(stage.title, stage.description, f"{_counted(changed, 'word')} changed"))
    return steps


def _measured(
    explainer: Explainer, items: Sequence[Explanation], subject: str
) -> tuple[str, list[Step], str]:
    """The headline, the steps and a caveat, from items that have references."""
    errors = np.array([[edits.errors for edits in item.edits["wer"]] for item in items])
    totals, length = errors.sum(0).tolist(), max(sum(item.edits["wer"][0].length for item in items), 1)
    steps = []
    for index, (stage, total) in enumerate(zip(explainer.plan, totals, strict=True)):
        detail = _counted(total, "error")
        if index:
            saved = totals[index - 1] - total
            detail += f", {abs(saved):,} {'fewer' if saved > 0 else 'more'}" if saved else ", as before"
        figure = f"{total / length:.1%} of words wrong"
        steps.append(Step(stage.title, stage.description, figure, f"({detail})", total / max(*totals, 1)))
    before, after = totals[0], totals[-1]
    if after < before:
        headline = f"{subject} removed {_share(1 - after / before)} of the errors."
    elif after > before:
        headline = f"{subject} added {_counted(after - before, 'error')} to the recogniser's {before:,}."
    else:
        headline = f"{subject} left the number of errors at {after:,}."
    caveat = ""
    if after != before and paired_p_value((errors[:, -1] - errors[:, 0]).tolist()) > _CHANCE:
        caveat = "On so few lines, a difference of this size may be luck."
    elif after > before:
        caveat = "An LM of other text than this, or one that counts too much, does harm. Try lmdecode tune."
    return headline, steps, caveat


def _share(share: float) -> str:
    return "all" if share == 1 else "under 1%" if share < 0.005 else f"{min(share, 0.99):.0%}"


def _examples(items: Sequence[Explanation], scored: bool) -> list[Example]:
    """Short changes in trusted surroundings, from different lines, by each LM in turn."""
    ranked: list[tuple[float, int, Change]] = []
    for index, item in enumerate(items):
        for change in item.changes:
            short = change.before and 0 < len(change.words) <= _EXAMPLE_WORDS and len(change.before) < 40
            if short and change.author and (change.gain > 0 or not scored) and min(item.gains) >= 0:
                near = item.doubts[
                    max(change.words.start - _EXAMPLE_CONTEXT, 0) : change.words.stop + _EXAMPLE_CONTEXT
                ]
                merit = min(len(change.after), 8) / 8 + len(near) / 4 - sum(near) - len(item.mistakes)
                ranked.append((merit - (change.author == BONUSES), index, change))
    ranked.sort(key=lambda entry: -entry[0])
    examples: list[Example] = []
    while ranked and len(examples) < _EXAMPLES:
        credited = [example.by for example in examples]
        _, index, change = max(ranked, key=lambda entry: entry[0] - credited.count(entry[2].author or "") / 2)
        words, span = [word.text for word in items[index].result.words], change.words
        left = ["…"] * (span.start > _EXAMPLE_CONTEXT) + words[: span.start][-_EXAMPLE_CONTEXT:]
        right = words[span.stop :][:_EXAMPLE_CONTEXT] + ["…"] * (len(words) - span.stop > _EXAMPLE_CONTEXT)
        examples.append(
            Example(
                index, join_words(left), change.before, change.after, join_words(right), change.author or ""
            )
        )
        ranked = [entry for entry in ranked if entry[1] != index and entry[2].after != change.after]
    return examples


def _outlook(items: Sequence[Explanation]) -> str:
    doubts = sorted((doubt for item in items for doubt in item.doubts), reverse=True)
    if (expected := sum(doubts)) < 0.5:
        return (
            "Going by how sure the models are, probably no word is wrong." if doubts else "No word was read."
        )
    tenth = math.ceil(len(doubts) / 10)
    return (
        f"Going by how sure the models are, about {_counted(round(expected), 'word')} may still be wrong. "
        f"Checking the least sure tenth, {_counted(tenth, 'word')}, "
        f"should find {_share(sum(doubts[:tenth]) / expected)} of them."
    )
