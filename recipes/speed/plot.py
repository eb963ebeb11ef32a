"""Error rate against decoding time, a panel a task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from lmdecode import atomic_file
from recipes.common.trials import Measure

_COLORS = {"lmdecode": "#0072b2", "ctc-beam-decoder": "#d55e00", "torchaudio": "#009e73"}
# How far the axis goes above the worst curve's best error rate. Narrow beams are far above that.
_HEADROOM = 0.8


class Curve(NamedTuple):
    system: str
    tight: bool
    """Whether it has the thresholds of the fastest setting, and not of the most accurate."""
    points: dict[int, Measure]
    """By beam size."""


def draw(panels: Mapping[tuple[str, str], Sequence[Curve]], path: Path) -> None:
    """The keys are each panel's title and the name of its error rate."""
    figure = Figure(figsize=(5.5 * len(panels), 4.6), layout="constrained")
    for axes, ((title, metric), curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for curve in curves:
            errors, seconds = zip(*curve.points.values(), strict=True)
            color, label = _COLORS[curve.system], curve.system + ", tight thresholds" * curve.tight
            axes.plot(seconds, errors, "o--" if curve.tight else "o-", color=color, label=label, markersize=4)
            for beam, (error, time) in () if curve.tight else curve.points.items():
                place = {"xytext": (3, 4), "textcoords": "offset points"}
                axes.annotate(str(beam), (time, error), color=color, fontsize=7, **place)
        bests = [min(curve.points.values()).error for curve in curves]
        axes.set(title=title, xlabel="CPU seconds (numbers are beam sizes)", ylabel=f"{metric} (%)")
        axes.set(xscale="log", ylim=(min(bests) - 0.1, max(bests) + _HEADROOM))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    with atomic_file(path) as temporary:
        figure.savefig(temporary, dpi=110)
