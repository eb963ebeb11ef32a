import pytest
import torch

from lmdecode.lm.neural.quantization import Int8Matrix


@pytest.mark.parametrize("width", [33, 50, 576])
def test_products_survive_channels_that_are_far_larger_than_the_rest(width):
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(70, width), torch.randn(70), torch.randn(40, width)
    inputs[:, 3] *= 300
    weight[:, 3] /= 300
    inputs[-1] = 0
    matrix = Int8Matrix(weight, bias, inputs[:20])
    sums = matrix.multiply(matrix.quantize(inputs))
    expected = (inputs @ weight.T + bias)[:, 5:60]
    assert (matrix.restore(sums, 5, slice(5, 60)) - expected).norm() < 0.02 * expected.norm()
    assert torch.equal(matrix.multiply(matrix.quantize(inputs[7:9])).integers, sums.integers[7:9])
