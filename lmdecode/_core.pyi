"""The compiled core. Its functions are declared in core/bindings, which checks their arguments."""

from typing import Any

def __getattr__(name: str) -> Any: ...
