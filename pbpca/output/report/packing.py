"""Data as scripts, since a page opened from a file may fetch nothing else. `static/common.js` unpacks them."""

import json
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LEVELS = 2**16 - 2
ONE_SIDED_ERRORS = ("_err_low", "_err_high")  # endings of the columns that the report leaves to the catalogue


def script(function: str, content: Any) -> bytes:
    """A call whose one argument is ASCII JSON, so that no name or message can become code."""
    return f"{function}({json.dumps(content, separators=(',', ':'))});\n".encode()


def floats(values: ArrayLike) -> str:
    with np.errstate(over="ignore"):
        return b64encode(np.asarray(values, "<f4").tobytes()).decode()


def logarithms(values: ArrayLike) -> dict[str, Any]:
    """Two bytes a value: level k stands for exp(low + (k - 1) step), and 0 for a gap."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.asarray(values, float))
    known = np.isfinite(logs)
    low, high = (logs[known].min(), logs[known].max()) if known.any() else (0.0, 0.0)
    step = (high - low) / LEVELS or 1.0
    levels = np.where(known, 1 + np.rint((logs - low) / step), 0).astype("<u2")
    return {"low": low, "step": step, "levels": b64encode(levels.tobytes()).decode()}
