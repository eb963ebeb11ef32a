"""Training recognisers and language models, and adapting them to a collection."""

from lmdecode.storage.onnx import turn_off_telemetry

turn_off_telemetry()  # Lightning imports torchmetrics, which imports onnxruntime
