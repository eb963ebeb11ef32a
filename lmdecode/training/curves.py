"""A run's history, as a table and as a plot."""

from pathlib import Path

from lmdecode.storage.files import atomic_file, write_text


def write_table(path: Path, history: list[dict[str, float]]) -> None:
    rows = ["\t".join(history[0]), *("\t".join(f"{value:.7g}" for value in row.values()) for row in history)]
    write_text(path, "\n".join(rows) + "\n")


def write_plot(path: Path, history: list[dict[str, float]], metric: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogFormatter

    figure = Figure(figsize=(12, 3.5))
    figure.subplots_adjust(left=0.05, right=0.98, bottom=0.15, wspace=0.25)
    minutes = [row["minutes"] for row in history]
    panels = {"loss": "training loss", "metric": metric, "learning_rate": "learning rate"}
    for axes, (column, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        values = [row[column] for row in history]
        axes.plot(minutes, values, marker=".")
        axes.set(title=title, xlabel="minutes")
        axes.grid(alpha=0.3, which="both")
        if column != "learning_rate" and max(values) > 10 * min(values) > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    with atomic_file(path) as temporary:
        figure.savefig(temporary, dpi=90)
