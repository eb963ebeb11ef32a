"""The LM contract over any neural network."""

import copy
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from lmdecode.errors import InputError
from lmdecode.lm.contract import Cost, Unit
from lmdecode.lm.neural.tokenizer import Rewrite, Tokenizer
from lmdecode.lm.neural.tree import Floats, Node, PrefixTree
from lmdecode.storage.snapshots import Snapshot
from lmdecode.text.scripts import is_unspaced

# Text is tokenised a word at a time. The limit cuts up scripts that have no spaces.
_PIECE = re.compile(r" ?[^ ]{1,48}| ")


class State(NamedTuple):
    node: Node
    anchor: Node  # the end of the context, which stays in view when the window slides
    # More text can change the last word's tokens, so it is then scored again from `before`.
    before: Node
    word: str = ""
    word_logprob: float = 0.0
    opening: bool = False  # whether `word` is the first after the context
    gap: str = ""  # what separates the context from the first word
    fresh: bool = False  # whether the first word begins a sentence


class NeuralLM:
    """A neural language model, as `load_neural_lm` returns it. Threads may share one."""

    cost: Cost = "high"

    def __init__(
        self,
        tree: PrefixTree,
        tokenizer: Tokenizer,
        *,
        name: str,
        source: str,
        default_weight: float,
        device: str = "cpu",
        precision: str = "float32",
        reopen: Callable[..., "NeuralLM"] | None = None,
    ) -> None:
        """`reopen(source, device, precision, characters)` is what unpickles it."""
        self.name = name
        self.source = source
        self.snapshot = Snapshot.of_model(Path(source)) if Path(source).is_dir() else None
        self.default_weight = default_weight
        self.device = device
        self.precision = precision
        self._reopen = reopen
        self._tree = tree
        self._tokenizer = tokenizer
        self._adopt(None)

    def _adopt(self, characters: frozenset[str] | None) -> None:
        self._characters = characters
        self._unpunctuated = characters is not None and characters.isdisjoint(".,。")
        self._rewrite = None if characters is None else self._tokenizer.rewriter(characters)
        self._encode = lru_cache(1 << 16)(partial(_encode_word, self._tokenizer, self._rewrite))

    def for_labels(self, labels: Sequence[str]) -> "NeuralLM":
        """This model, reading `extend`'s texts as a recogniser with these labels writes them.

        The weights and the cache are shared.
        """
        written = "".join(label for label in labels if not re.fullmatch(r"<.+>|\[.+\]", label))
        return self.for_characters(frozenset(written))

    def for_characters(self, characters: frozenset[str] | None) -> "NeuralLM":
        view = copy.copy(self)
        view._adopt(characters)
        return view

    def __copy__(self) -> "NeuralLM":
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        return view

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, (self.source, self.device, self.precision, self._characters)

    def __repr__(self) -> str:
        return f"NeuralLM({self.source!r}, device={self.device!r}, precision={self.precision!r})"

    @property
    def unit(self) -> Unit:
        return self._tokenizer.unit

    @property
    def vocabulary(self) -> list[str]:
        return self._tokenizer.vocabulary

    def tokenize(self, text: str) -> list[str]:
        with self._tree.lock:
            return self._tokenizer.split(text)

    def detokenize(self, units: Sequence[str]) -> str:
        with self._tree.lock:
            return self._tokenizer.join(units)

    def start(self, context: str = "") -> State:
        tree = self._tree
        limit = tree.window // 2 if tree.window else 256
        stripped = context.rstrip(" ")[-32 * limit :]
        with tree.lock:
            stripped = "\n".join(map(self._rewrite_context, stripped.split("\n")))
            # A recogniser without punctuation cannot show that its last result has ended.
            closed = self._unpunctuated and stripped[-1:].isalnum()
            stripped += self._tokenizer.stop * closed
            tokens = self._tokenizer.encode(stripped, True)[-limit:] if stripped else []
            node = tree.descend(tree.child(None, self._tokenizer.begin), tokens)
        joined = not stripped or stripped[-1] == "\n" or context[-1] == "-" or is_unspaced(context[-1])
        fresh = not stripped or stripped[-1] in ".?!\n"
        return State(node, node, node, opening=True, gap="" if joined else " ", fresh=fresh)

    def _rewrite_context(self, line: str) -> str:
        # A prompt in mixed case was written by a person, not by the recogniser.
        if not self._rewrite or not (line.isupper() or line.islower()):
            return line
        return "".join(self._rewrite(word, index == 0) for index, word in enumerate(_PIECE.findall(line)))

    def score(self, states: Sequence[State], units: Sequence[str]) -> tuple[Floats, list[State]]:
        tree = self._tree
        with tree.lock:
            tokens = [self._tokenizer.index(unit) for unit in units]
            following = []
            for state, token in zip(states, tokens, strict=True):
                node = tree.advance(state.node, token, state.anchor)
                following.append(State(node, state.anchor, node))
            return self._logprobs([state.node for state in states], tokens), following

    def extend(self, states: Sequence[State], texts: Sequence[str]) -> tuple[Floats, list[State]]:
        """The log-probability of each text after its state. Where a text is cut does not change the sum."""
        tree = self._tree
        edges: dict[tuple[Node, int], int] = {}
        plans = []
        with tree.lock:
            for state, text in zip(states, texts, strict=True):
                node, word, opening, returned = state.node, "", state.opening, 0.0
                if state.word and not (text.startswith(" ") and state.word != " "):
                    node, text, returned = state.before, state.word + text, state.word_logprob
                elif state.word:
                    opening = False
                elif opening and text:
                    text = state.gap + text.removeprefix(" ")
                steps: list[int] = []
                before, last, costs = node, 0, [0.0]
                for index, word in enumerate(_PIECE.findall(text)):
                    before, last, opening = node, len(steps), opening and index == 0
                    tokens, cost = self._encode(word, opening and node.depth == 0, opening and state.fresh)
                    costs.append(cost)
                    for token in tokens:
                        steps.append(edges.setdefault((node, token), len(edges)))
                        node = tree.advance(node, token, state.anchor)
                following = state._replace(
                    node=node, before=before, word=word, word_logprob=costs[-1], opening=opening
                )
                plans.append((following, steps, last, sum(costs) - returned))
            values = self._logprobs([node for node, _ in edges], [token for _, token in edges]).tolist()
        scores = np.empty(len(plans), np.float32)
        results = []
        for index, (state, steps, last, extra) in enumerate(plans):
            logprobs = [values[step] for step in steps]
            scores[index] = sum(logprobs) + extra
            results.append(state._replace(word_logprob=state.word_logprob + sum(logprobs[last:])))
        return scores, results

    def finish(self, states: Sequence[State]) -> Floats:
        scores = np.zeros(len(states), np.float32)
        with self._tree.lock:
            endings = [self._tokenizer.endings(state.node.token) for state in states]
            if unfinished := [index for index, tokens in enumerate(endings) if tokens]:
                nodes = [states[index].node for index in unfinished]
                rows = self._tree.distributions(nodes, torch.tensor(endings[unfinished[0]]))
                scores[unfinished] = rows.logsumexp(1).clamp_max(0).numpy()
        return scores

    def next_logprobs(self, states: Sequence[State]) -> Floats:
        if not states:
            return np.empty((0, len(self.vocabulary)), np.float32)
        with self._tree.lock:
            return self._tree.distributions([state.node for state in states]).numpy()

    def _logprobs(self, nodes: Sequence[Node], tokens: Sequence[int]) -> Floats:
        scores = self._tree.logprobs(nodes, tokens) if nodes else np.empty(0, np.float32)
        if np.isnan(scores).any():
            raise InputError(f"{self.source}: the language model's scores are NaN; its weights are damaged")
        return scores


def _encode_word(
    tokenizer: Tokenizer, rewrite: Rewrite | None, word: str, first: bool, fresh: bool
) -> tuple[list[int], float]:
    text = rewrite(word, fresh) if rewrite else word
    return tokenizer.encode(text, first), tokenizer.spelling_cost(text)
