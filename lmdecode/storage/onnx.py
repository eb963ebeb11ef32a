"""Opening an ONNX file for onnxruntime."""

import os
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath

EXPORTED = "inference.onnx"
"""What PaddleOCR calls the model in a folder that it exports or publishes."""
SETTINGS = "inference.yml"
"""The file beside it, which holds a recogniser's dictionary."""


def is_onnx(source: StrPath) -> bool:
    return Path(source).suffix.lower() == ".onnx"


def turn_off_telemetry() -> None:
    """Call it before anything imports onnxruntime, which reads this setting once and has no other."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_session(path: StrPath, device: str = "cpu", threads: int | None = None) -> Any:
    """An `InferenceSession`. The device "auto" is a GPU if this build of onnxruntime can use one."""
    turn_off_telemetry()
    with needs_extra("ocr", "An ONNX model"):
        import onnxruntime
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"{path}: no such file")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads or 0
    # Waiting threads would take the cores from the search.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Each line and page has its own size, and memory that is kept for one does not fit the next.
    options.enable_mem_pattern = False
    kind, _, number = device.partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if kind in ("auto", "cuda") and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": number or "0"}))
    elif kind not in ("auto", "cpu"):
        raise InputError(f"{path}: cannot run on {device!r}; use cpu, or install onnxruntime-gpu for cuda")
    try:
        return onnxruntime.InferenceSession(str(file), options, providers)
    except Exception as error:  # onnxruntime's errors share no other base class
        cause = " ".join(str(error).rpartition("failed:")[2].split())
        raise InputError(f"{path}: not an ONNX model, or a damaged one ({cause:.120})") from error
