"""Random changes to training batches. Each item is first stretched to the width that the batch plan drew.

A `paired` batch holds its items twice over. The two views of an item differ, but keep step column by column.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmdecode.records import Modality

STRETCH: dict[Modality, tuple[float, float]] = {"image": (0.72, 1.2), "audio": (0.85, 1.15)}
"""The range of an item's width, or duration, relative to the original."""


def _uniform(random: np.random.Generator, low: float, high: float, count: int) -> Tensor:
    """A value an item, shaped to broadcast over (batch, rows, columns)."""
    return torch.from_numpy(random.uniform(low, high, (count, 1, 1))).float()


def _normal(random: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(random.standard_normal(shape, dtype=np.float32))


def _resize(values: Tensor, rows: int, columns: int) -> Tensor:
    return functional.interpolate(values, (rows, columns), mode="bilinear", align_corners=True)


def _resample(batch: Tensor, x: Tensor, y: Tensor, rows: int, columns: int) -> Tensor:
    """Read `batch` at the pixel positions `x` and `y`, which are given on a coarse grid over the result."""
    grid = torch.stack([(2 * x + 1) / batch.shape[2] - 1, (2 * y + 1) / batch.shape[1] - 1], dim=1)
    grid = _resize(grid, rows, columns).permute(0, 2, 3, 1)
    return functional.grid_sample(batch[:, None], grid, align_corners=False)[:, 0]


def _shared(values: Tensor, paired: bool) -> Tensor:
    """The first view's values for both."""
    return torch.cat([values[: len(values) // 2]] * 2) if paired else values


def augment_lines(
    batch: Tensor, lengths: Tensor, widths: Tensor, columns: int, strength: float,
    random: np.random.Generator, *, paired: bool = False,
) -> Tensor:  # fmt: skip
    """Slant, scale, wobble, stroke width, ink, ruled lines and noise. Sizes go by the line's height."""
    count, rows, _ = batch.shape
    knots = 4 * columns // rows + 2
    x = torch.linspace(0, columns - 1, knots).expand(count, 5, knots)
    y = torch.linspace(0, rows - 1, 5)[:, None].expand(count, 5, knots) - (rows - 1) / 2

    def waves(spacing: int) -> Tensor:
        return _resize(_normal(random, count, 1, 1, knots // spacing + 2), 5, knots)[:, 0]

    wobble = _uniform(random, 0, strength * 0.035 * rows, count)
    # Slant and scale differ between real hands too, so they fade less than the rest.
    reach = strength**0.5
    slant = reach * _uniform(random, -0.4, 0.4, count)
    # The ends move in by as much as slanting would push them out.
    inset = _shared(slant.abs() * rows / 4, paired)
    scale = (lengths[:, None, None] + 2 * inset) / widths[:, None, None]
    x = (
        x * scale
        - inset
        + slant * y
        + _shared(wobble * (_normal(random, count, 5, knots) + waves(2)), paired)
    )
    y = y * (1 + reach * _uniform(random, -0.1, 0.25, count) + strength * 0.06 * waves(6)) + (rows - 1) / 2
    y = (
        y
        + wobble * _normal(random, count, 5, knots)
        + strength * rows * (0.03 * waves(8) + 0.03 * _normal(random, count, 1, 1))
    )
    lines = _resample(batch, x, y, rows, columns)

    for line, width in zip(lines, widths.tolist(), strict=True):
        _vary_ink(line[:, :width].numpy(), strength, random)
    shade = 1 + strength * 0.2 * _resize(_normal(random, count, 1, 3, knots // 2 + 1), rows, columns)[:, 0]
    return lines.mul_(shade).clamp_(0, 1)


def _vary_ink(line: np.ndarray, strength: float, random: np.random.Generator) -> None:
    rows, columns = line.shape
    pen = random.random() / strength
    if pen < 0.25:
        line[1:] = np.maximum(line[1:], line[:-1] * random.uniform(0.5, 1))
        line[:, 1:] = np.maximum(line[:, 1:], line[:, :-1] * random.uniform(0.5, 1))
    elif pen < 0.5:
        line *= line
    # Resampling pales the strokes; on average this restores them.
    line *= random.uniform(0.85, 1.5)
    if random.random() < 0.2 * strength:
        first, last = rows * (random.uniform(0.55, 0.9) + random.normal(0, 0.04, 2))
        level = np.linspace(first, last, columns)
        ruling = line[level.clip(0, rows - 1).astype(int), np.arange(columns)]
        line[level.clip(0, rows - 1).astype(int), np.arange(columns)] = ruling.clip(random.uniform(0.2, 0.8))
    if random.random() < 0.2 * strength:
        line += random.uniform(0.05, 0.3) * random.random(line.shape, dtype=np.float32) ** 3
    for _ in range(random.poisson(strength * 0.15 * columns / rows)):
        left, top = random.integers(columns), random.integers(rows)
        line[max(0, top - rows // 4) : top + rows // 4, left : left + random.integers(1, rows // 5 + 2)] = 0


def mask_lines(batch: Tensor, widths: Tensor, density: float, random: np.random.Generator) -> None:
    """Blank out stretches of up to a letter, so that the network learns to read them from their neighbours.

    Without this it learns little from lines that it labelled itself (Kišš et al. 2021).
    """
    rows = batch.shape[1]
    for line, width in zip(batch, widths.tolist(), strict=True):
        for _ in range(random.poisson(density * width / rows)):
            left = random.integers(width)
            line[:, left : left + random.integers(rows // 10, rows // 2 + 1)] = 0


def augment_speech(
    batch: Tensor, lengths: Tensor, widths: Tensor, columns: int, strength: float,
    random: np.random.Generator, *, paired: bool = False,
) -> Tensor:  # fmt: skip
    """Speed, a warp of the frequency axis as between speakers, and SpecAugment's masks (Park et al. 2019)."""
    count, rows, _ = batch.shape
    knots = columns // 50 + 2
    x = torch.linspace(0, columns - 1, knots).expand(count, 4, knots) * (lengths / widths)[:, None, None]
    drift = _shared(2 * _normal(random, count, 1, knots), paired)
    drift[:, :, 0] = 0
    y = torch.linspace(0, rows - 1, 4)[:, None].expand(count, 4, knots)
    warp = _uniform(random, -0.035, 0.035, count) + 0.008 * _normal(random, count, 4, 1)
    y = y + rows * warp * torch.tensor([0.0, 1.0, 1.0, 0.0])[:, None]
    features = _resample(batch, x + drift, y, rows, columns) * _uniform(random, 0.85, 1.2, count)

    for item, width in zip(features.numpy(), widths.tolist(), strict=True):
        for _ in range(2):
            size = random.integers(round(strength * rows / 6) + 1)
            start = random.integers(rows - size + 1)
            item[start : start + size] = 0
        for _ in range(random.poisson(strength * width / 60)):
            start = random.integers(width)
            item[:, start : start + random.integers(1, 13)] = 0
    return features
