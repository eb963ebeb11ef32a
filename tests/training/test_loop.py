import pytest
import torch

from lmdecode import InputError
from lmdecode.training import loop
from lmdecode.training.muon import Muon, orthogonalize
from lmdecode.training.task import Task


class Line(Task):
    """Fits y = 2x. `metrics` are the dev scores to report, in turn."""

    metric = "error"

    def __init__(self, metrics=(), stop_at=None, data="a"):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(1))
        self.metrics, self.stop_at, self.identity = iter(metrics), stop_at, {"data": data}
        self.seen, self.rates, self.saved = [], [], []

    def batches(self, epoch, rank, processes):
        return [5 * epoch + index for index in range(5)]

    def forward(self, batch):
        if batch == self.stop_at:
            raise KeyboardInterrupt
        self.seen.append(batch)
        self.rates.append(self.adam.param_groups[0]["lr"])
        return ((self.slope - 2) * (1 + batch % 3)).square().sum()

    def optimizer(self):
        self.adam = torch.optim.Adam(self.parameters(), 0.1)
        return self.adam

    def evaluate(self):
        self.score = next(self.metrics, 9.0)
        return self.score

    def save(self, folder):
        self.saved.append(self.score)


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(loop, "time", clock := Clock())
    monkeypatch.setattr(loop, "write_plot", lambda *_: None)
    return clock


def test_the_learning_rate_follows_a_budget_in_minutes(clock, tmp_path):
    def tick(*_):
        clock.now += 1

    task = Line()
    run = loop.fit(task, tmp_path, minutes=2, device="cpu", on_progress=tick)
    assert run.seconds == 120
    assert task.rates[0] < 0.01
    assert task.rates[20] == pytest.approx(0.1)
    assert task.rates[20:] == sorted(task.rates[20:], reverse=True)
    assert task.rates[-1] < 0.002
    assert task.slope.item() == pytest.approx(2, abs=0.05)


def test_only_the_best_model_is_saved(tmp_path):
    task = Line([5.0, 3.0, float("nan"), 4.0, 2.0, 6.0])
    assert loop.fit(task, tmp_path, epochs=2, device="cpu").best == 2
    assert task.saved == [5, 3, 2]


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    loop.fit(whole := Line(), tmp_path / "whole", epochs=3, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Line(stop_at=7), tmp_path / "broken", epochs=3, device="cpu")
    loop.fit(rest := Line(), tmp_path / "broken", epochs=3, device="cpu")
    assert rest.seen == whole.seen[7:]
    assert rest.slope.item() == whole.slope.item()


def test_another_run_or_a_damaged_state_is_not_resumed(tmp_path):
    loop.fit(Line(), tmp_path, epochs=0.2, device="cpu")
    with pytest.raises(InputError, match="holds a run with different data"):
        loop.fit(Line(data="b"), tmp_path, epochs=1, device="cpu")
    state = tmp_path / "training/state.pt"
    state.write_bytes(state.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        loop.fit(Line(), tmp_path, epochs=1, device="cpu")


def test_divergence_stops_the_run(tmp_path):
    task = Line()
    task.slope.data.fill_(float("inf"))
    with pytest.raises(InputError, match="lower the learning rate"):
        loop.fit(task, tmp_path, epochs=100, device="cpu")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_orthogonalising_evens_out_the_singular_values(shape, dtype):
    matrix = 1e-4 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(orthogonalize(matrix, dtype))
    assert 0.6 < values.min() <= values.max() < 1.25


@pytest.mark.parametrize("rank", [1, 5, 64])
def test_the_short_cut_for_wide_matrices_gives_the_plain_iteration_s_result(rank):
    torch.manual_seed(0)
    matrix = torch.randn(64, rank) @ torch.randn(rank, 256)
    expected = orthogonalize(matrix, torch.float64)
    assert (orthogonalize(matrix, torch.float32) - expected).norm() < 0.01 * expected.norm()


def test_muon_decays_other_matrices_but_no_vectors():
    hidden, table, bias = (torch.nn.Parameter(torch.ones(shape)) for shape in [(2, 2), (2, 2), (2,)])
    for parameter in (hidden, table, bias):
        parameter.grad = torch.zeros_like(parameter)
    Muon([hidden], [table, bias], lr=0.5, weight_decay=0.5, other_decay=1).step()
    assert [hidden.mean().item(), table.mean().item(), bias.mean().item()] == [0.75, 0.5, 1]


def test_muon_moves_other_parameters_as_adamw_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(5, 3)) for _ in range(2))
    muon = Muon([], [ours], lr=0.1, weight_decay=0, other_decay=0.2)
    adamw = torch.optim.AdamW([theirs], lr=0.1, betas=(0.9, 0.99), weight_decay=0.2)
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(5, 3)
        muon.step()
        adamw.step()
    torch.testing.assert_close(ours, theirs)


def test_muon_fits_a_linear_map():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(6, 4), torch.randn(64, 6)
    targets = torch.nn.Linear(6, 4)(inputs).detach()
    optimizer = Muon([layer.weight], [layer.bias], lr=0.02, weight_decay=0)
    for _ in range(200):
        optimizer.zero_grad()
        (loss := (layer(inputs) - targets).square().mean()).backward()
        optimizer.step()
    assert loss < 1e-3
