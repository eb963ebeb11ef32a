"""Our int8 products beside PyTorch's and ONNX Runtime's, on one thread. It needs `pip install onnx`."""

import warnings
from collections.abc import Callable

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

from lmdecode.lm.neural.quantization import Int8Matrix
from recipes.common.timing import best_seconds

SHAPES = {
    "Granite, 10 s": (125, 1024, 4096),
    "wav2vec2, 8 s": (400, 3072, 768),
    "SmolLM2, 8 tokens": (8, 576, 1536),
}
"""Rows, inputs and outputs."""
LOUD_CHANNELS, LOUDNESS = 4, 20
"""Transformers have a few channels that are far larger than the rest."""

Product = Callable[[torch.Tensor], torch.Tensor]


def ours(weight: torch.Tensor, sample: torch.Tensor) -> Product:
    matrix = Int8Matrix(weight, torch.zeros(len(weight)), sample)
    return lambda inputs: matrix.multiply(matrix.quantize(inputs))


def pytorch(weight: torch.Tensor, _: torch.Tensor) -> Product:
    layer = torch.nn.Linear(*weight.shape[::-1], bias=False)
    layer.weight.data = weight
    by_channel = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    return torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(layer), by_channel)


def onnx_runtime(weight: torch.Tensor, _: torch.Tensor) -> Product:
    """By channel, with the 7-bit weights that its manual advises without VNNI."""
    scales = weight.abs().amax(1) / 63
    stored = {"weight": (weight.T / scales).round().to(torch.int8), "scales": scales}
    node = helper.make_node("DynamicQuantizeMatMul", ["x", *stored], ["y"], domain="com.microsoft")
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    constants = [numpy_helper.from_array(value.numpy(), name) for name, value in stored.items()]
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "product", [x], [y], constants)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=sets, ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda inputs: torch.from_numpy(session.run(None, {"x": inputs.numpy()})[0])


@torch.no_grad()
def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| Product | PyTorch int8 | ONNX Runtime int8 | lmdecode int8 |\n|---|--:|--:|--:|")
    for name, (rows, width, outputs) in SHAPES.items():
        weight, inputs, sample = (torch.randn(count, width) for count in (outputs, rows, 50))
        for loud in (inputs, sample):
            loud[:, :LOUD_CHANNELS] *= LOUDNESS
        products = [lambda x, weight=weight: x @ weight.T]
        products += [make(weight, sample) for make in (pytorch, onnx_runtime, ours)]
        calls = [lambda product=product, inputs=inputs: product(inputs) for product in products]
        (plain, *times), (exact, *results) = best_seconds(*calls, runs=9), [call() for call in calls]
        errors = [(result - exact).norm() / exact.norm() for result in results]
        cells = (f"{plain / time:.1f}× ({error:.1%}) |" for time, error in zip(times, errors, strict=True))
        print(f"| {name} |", *cells)


if __name__ == "__main__":
    main()
