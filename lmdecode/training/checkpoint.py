"""The state of a run, kept under `training/` in its folder so that a killed run can go on."""

import json
import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from lmdecode.errors import InputError
from lmdecode.storage.files import atomic_file
from lmdecode.training.task import Task

SUBFOLDER = "training"
FORMAT = "lmdecode-training-state"
VERSION = 1


@dataclass
class Run:
    """How far training has come."""

    seconds: float = 0.0
    steps: int = 0
    epoch: int = 0
    batch: int = 0
    """Batches done in this epoch."""
    epochs: float = 0.0
    """Epochs done, with the fraction of this one."""
    epoch_start: float = 0.0
    """The share of the budget that was spent when this epoch began."""
    history: list[dict[str, float]] = field(default_factory=list)
    """A row an evaluation: minutes, epochs, steps, learning_rate, loss and metric."""

    @property
    def best(self) -> float:
        """The dev metric of the saved model."""
        return min((row["metric"] for row in self.history), default=float("inf"))


def check_folder(folder: Path) -> None:
    """Refuse a folder whose files training might overwrite."""
    if folder.exists() and not (
        folder.is_dir() and ((folder / SUBFOLDER).is_dir() or not any(folder.iterdir()))
    ):
        raise InputError(f"{folder}: already exists and is not a training run; give a new or empty folder")


def _changing_state(task: Task) -> dict[str, torch.Tensor]:
    frozen = {
        name for name, value in task.named_parameters(remove_duplicate=False) if not value.requires_grad
    }
    return {name: value for name, value in task.state_dict().items() if name not in frozen}


def save_checkpoint(folder: Path, run: Run, task: Task, optimizer: torch.optim.Optimizer) -> None:
    state = {
        "format": FORMAT,
        "version": VERSION,
        "identity": json.dumps(task.identity),
        "run": asdict(run),
        "task": _changing_state(task),
        "optimizer": optimizer.state_dict(),
    }
    with atomic_file(folder / SUBFOLDER / "state.pt") as temporary:
        torch.save(state, temporary)


def restore_checkpoint(folder: Path, task: Task, optimizer: torch.optim.Optimizer) -> Run:
    """Put the task and the optimiser where the folder's run stopped; a new Run if there is none."""
    path = folder / SUBFOLDER / "state.pt"
    if not path.exists():
        return Run()
    try:
        state: Any = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError) as error:
        raise InputError(f"{path}: damaged, or not a training state; delete it to start again") from error
    if not isinstance(state, dict) or state.get("format") != FORMAT or state["version"] > VERSION:
        raise InputError(f"{path}: not a training state that this lmdecode reads; delete it to start again")
    before, now = json.loads(state["identity"]), json.loads(json.dumps(task.identity))
    if changed := sorted(key for key in before.keys() | now.keys() if before.get(key) != now.get(key)):
        raise InputError(
            f"{folder}: holds a run with different {' and '.join(changed)}; "
            "repeat that run's command to resume it, or give a new folder"
        )
    task.load_state_dict(state["task"], strict=False)
    optimizer.load_state_dict(state["optimizer"])
    return Run(**state["run"])
