"""Sends observations without ever blocking or raising into the app."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _frames, _packets
from ._connection import Connection

_log = logging.getLogger("lenswatch")
_SECONDS_BETWEEN_ATTEMPTS = 0.25
_SECONDS_BETWEEN_WARNINGS = 600.0


class Sender:
    """Sends frames and model outputs to `lenswatch run unix:PATH` or `baseline unix:PATH`.

    `format` is the order of a frame's bytes, under ffmpeg's name: `bgr24` for OpenCV. Only grey
    frames need none. `range` (`limited`, `full`) and `matrix` (`bt601`, `bt709`) describe YUV.
    `model_id` names the model, `class_names` lists its classes, and `context` says what the app is
    doing. These three are attributes too, and may be set at any time.

    `sent` and `dropped` count observations, and `last_error` says why the latest was dropped.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        range: str | None = None,
        matrix: str | None = None,
        model_id: str | None = None,
        class_names: Sequence[str] | Mapping[int, str] | None = None,
        context: str | None = None,
    ) -> None:
        self.model_id = model_id
        self.class_names = class_names
        self.context = context
        self.sent = 0
        self.dropped = 0
        self.last_error: str | None = None
        self._path = os.fspath(path).removeprefix("unix:")
        self._format = format
        self._color = {key: value for key, value in (("range", range), ("matrix", matrix)) if value}
        self._encoder = _packets.Encoder()
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._next_attempt = 0.0
        self._next_warning: dict[type, float] = {}
        # What the agent has been told on this connection.
        self._told_names: object = None
        self._told_dropped = 0

    def send(
        self,
        frame: Any = None,
        *,
        logits: Any = None,
        probabilities: Any = None,
        embedding: Any = None,
        variances: Any = None,
        detections: Any = None,
        label: int | None = None,
        context: str | None = None,
        format: str | None = None,
        size: tuple[int, int] | None = None,
        stride: int | None = None,
    ) -> bool:
        """Sends one frame, the model's outputs for one frame, or both. False if it was dropped.

        `frame` is a uint8 array, which is copied. `size` is its (width, height) where its shape
        does not say, and `stride` the bytes of a padded row in a flat buffer. Outputs are arrays,
        lists or tensors. `detections` is Ultralytics' `result.boxes`, a list of
        `{"class": 0, "score": 0.9, "box": [x, y, w, h]}`, or rows of those six numbers.
        """
        try:
            header, numbers = _packets.classifier(logits, probabilities, embedding, variances)
            if detections is not None:
                if numbers:
                    raise ValueError("give detections or a classifier's outputs, not both")
                header, numbers = _packets.detector(detections)
            pixels = None
            if frame is not None:
                pixels, layout = _frames.describe(frame, format or self._format, size, stride)
                header["frame"] = layout | self._color
            if not header:
                raise ValueError("there is neither a frame nor a model's outputs")
            if label is not None:
                header["label"] = int(label)
            if self.model_id is not None:
                header["model_id"] = str(self.model_id)
            if (context := self.context if context is None else context) is not None:
                header["context"] = str(context)
            self._deliver(header, numbers, pixels)
        except Exception as error:  # noqa: BLE001 - a monitor must not stop what it watches
            self._drop(error)
            return False
        return True

    def close(self) -> None:
        """Lets go of the socket and the memory. What was sent still arrives."""
        with self._lock:
            self._disconnect()

    def __enter__(self) -> Sender:  # noqa: PYI034 - Self needs Python 3.11
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _deliver(self, header: dict[str, Any], numbers: bytes, pixels: NDArray[Any] | None) -> None:
        if not self._lock.acquire(blocking=False):
            raise BlockingIOError("another thread is sending; give each thread its own Sender")
        try:
            connection = self._connect()
            memory = None if pixels is None else connection.store(pixels)
            names, dropped = self.class_names, self.dropped
            if names is not self._told_names:
                header["class_names"] = _listed(names)
            if dropped > self._told_dropped:
                header["dropped"] = min(dropped - self._told_dropped, 2**32 - 1)
            connection.send(self._encoder.encode(header, numbers), memory)
            self._told_names, self._told_dropped = names, dropped
            self.sent += 1
        except (BlockingIOError, ValueError):
            raise
        except BaseException:
            # After Ctrl-C too, it is not known which frames the agent holds.
            self._disconnect()
            raise
        finally:
            self._lock.release()

    def _connect(self) -> Connection:
        if self._connection and self._connection.process != os.getpid():
            # A forked child must not write to its parent's memory.
            self._disconnect()
            self._next_attempt = 0.0
        if self._connection is None:
            if time.monotonic() < self._next_attempt:
                raise _Waiting
            self._next_attempt = time.monotonic() + _SECONDS_BETWEEN_ATTEMPTS
            self._connection = Connection(self._path)
            self._told_names, self._told_dropped = None, self.dropped
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _drop(self, error: Exception) -> None:
        self.dropped += 1
        if isinstance(error, _Waiting):
            return
        self.last_error = str(error)
        now = time.monotonic()
        if now >= self._next_warning.get(type(error), 0.0):
            self._next_warning[type(error)] = now + _SECONDS_BETWEEN_WARNINGS
            _log.warning("lenswatch: not sent to %s: %s", self._path, error)


class _Waiting(Exception):
    """The last attempt to connect was a moment ago."""


def _listed(names: Sequence[str] | Mapping[int, str] | None) -> list[str]:
    if isinstance(names, Mapping):
        names = [names.get(index, str(index)) for index in range(max(names, default=-1) + 1)]
    return [] if names is None else [str(name) for name in names]
