"""The packets of the sidecar protocol."""

from __future__ import annotations

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_VERSION = 1
_MAX_PACKET_BYTES = 160 << 10
_MAX_COUNT = 4096
_MAX_NAME_BYTES = 128


class Encoder:
    """Keeps the last header's bytes, since most packets repeat it."""

    def __init__(self) -> None:
        self._last: tuple[object, bytes] = (None, b"")

    def encode(self, header: dict[str, Any], numbers: bytes) -> bytes:
        if header != self._last[0]:
            for name in (
                header.get("model_id"),
                header.get("context"),
                *header.get("class_names", ()),
            ):
                if name and len(name.encode()) > _MAX_NAME_BYTES:
                    raise ValueError(f"the name {name[:40]!r}... is past the limit of 128 bytes")
            text = json.dumps(header, ensure_ascii=False).encode()
            self._last = header, struct.pack("<4sII", b"LWSC", _VERSION, len(text)) + text
        packet = self._last[1] + numbers
        if len(packet) > _MAX_PACKET_BYTES:
            raise ValueError(f"the packet has {len(packet)} bytes, past the limit of 160 KiB")
        return packet


def classifier(
    logits: Any, probabilities: Any, embedding: Any, variances: Any
) -> tuple[dict[str, Any], bytes]:
    """The header's keys and the numbers for whichever of these are not None."""
    if logits is not None and probabilities is not None:
        raise ValueError("give logits or probabilities, not both")
    header: dict[str, Any] = {} if probabilities is None else {"scale": "probabilities"}
    scores = logits if probabilities is None else probabilities
    numbers = b""
    for key, values in (("scores", scores), ("embedding", embedding), ("variances", variances)):
        if values is None:
            continue
        array = _floats(values)
        if array.size not in (*array.shape, 1) or not 0 < array.size <= _MAX_COUNT:
            raise ValueError(
                f"{key} of shape {array.shape} are not 1 to {_MAX_COUNT} numbers; "
                "send each frame of a batch on its own"
            )
        header[key] = array.size
        numbers += array.tobytes()
    if variances is not None and (logits is None or header["variances"] != header["scores"]):
        raise ValueError("variances need as many logits")
    return header, numbers


def detector(detections: Any) -> tuple[dict[str, Any], bytes]:
    """The header's keys and the numbers for a list of boxes."""
    if hasattr(detections, "xyxy") and hasattr(detections, "data"):
        # Ultralytics: two corners, a track's id if there is one, the score and the class.
        boxes = _floats(detections.data)[:, [-1, -2, 0, 1, 2, 3]]
        boxes[:, 4:] -= boxes[:, 2:4]
    elif len(detections) and isinstance(detections[0], Mapping):
        rows = [(box["class"], box["score"], *box.get("box", (0, 0, 0, 0))) for box in detections]
        boxes = _floats(rows)
    else:
        boxes = _floats(detections) if len(detections) else np.empty((0, 6), "<f4")
    is_table = boxes.shape[1:] == (6,) and len(boxes) <= _MAX_COUNT
    if not is_table or not all(_is_box(*pair) for pair in boxes[:, :2].tolist()):
        raise ValueError(f"detections are up to {_MAX_COUNT} rows of class, score, x, y, w, h")
    return {"detections": len(boxes)}, boxes.tobytes()


def _is_box(index: float, score: float) -> bool:
    return index.is_integer() and 0 <= index < _MAX_COUNT and 0 <= score <= 1


def _floats(values: Any) -> NDArray[np.float32]:
    if hasattr(values, "detach"):
        # A PyTorch tensor may need gradients, lie on a GPU or be of a type that NumPy lacks.
        values = values.detach().float().cpu().numpy()
    return np.asarray(values, "<f4")
