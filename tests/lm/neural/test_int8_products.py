import pytest
import torch

from lmdecode.lm.neural import attention, quantization
from lmdecode.lm.neural.quantization import Int8Matrix

AVAILABLE = {"vnni": ["vnni", "avx2"], "avx2": ["avx2"], None: []}[quantization.instructions()]


@pytest.fixture(params=[1, 3])
def threads(request, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: request.param)


@pytest.mark.parametrize("instructions", AVAILABLE)
@pytest.mark.parametrize("width", [33, 50, 576])
def test_products_survive_channels_that_are_far_larger_than_the_rest(
    width, instructions, threads, monkeypatch
):
    monkeypatch.setattr(quantization, "instructions", lambda: instructions)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(200, width), torch.randn(200), torch.randn(41, width)
    inputs[:, 3] *= 300
    weight[:, 3] /= 300
    inputs[-1] = 0
    matrix = Int8Matrix(weight, bias, inputs[:20])
    found, expected = matrix.multiply(matrix.quantize(inputs)), inputs @ weight.T + bias
    assert (found - expected).norm() < {"vnni": 0.02, "avx2": 0.03}[instructions] * expected.norm()
    for rows in range(1, 8):
        part = matrix.multiply(matrix.quantize(inputs[7 : 7 + rows]), slice(69, 150))
        assert torch.equal(part, found[7 : 7 + rows, 69:150])


@pytest.mark.parametrize(("heads", "key_heads", "width"), [(9, 3, 64), (2, 2, 16), (4, 1, 96)])
def test_the_cores_attention_equals_pytorchs(heads, key_heads, width, threads):
    torch.manual_seed(0)
    pool, paths = attention.Pool(), []
    for row in range(30):
        paths.append((*(paths[row - 1 - (row % 5 == 0)] if row else ()), pool.take()))
    query, key, value = (3 * torch.randn(30, count, width) for count in (heads, key_heads, key_heads))
    found = attention.TreeAttention(pool, paths, query.device)(query, key, value)
    pool.tables.clear()
    expected = attention.TreeAttention(pool, paths, query.device)(
        query.double(), key.double(), value.double()
    )
    assert torch.allclose(found.double(), expected, atol=1e-4)


@pytest.mark.parametrize("instructions", AVAILABLE)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_inputs_and_weights_do_not_overflow(instructions, sign, monkeypatch):
    monkeypatch.setattr(quantization, "instructions", lambda: instructions)
    # An odd width is not rotated, so every integer is at its limit.
    weight, inputs = torch.full((3, 129), float(sign)), torch.ones(5, 129)
    matrix = Int8Matrix(weight, torch.zeros(3), inputs)
    assert torch.allclose(matrix.multiply(matrix.quantize(inputs)), inputs @ weight.T, rtol=0.02)
