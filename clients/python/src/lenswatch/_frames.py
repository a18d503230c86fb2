"""Tells a frame's layout from its array."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_SIDE = 16_384

# For each format: bytes a pixel in the first plane, and how many times chroma is halved across
# and down, where it has planes of its own.
_FORMATS: dict[str, tuple[int, tuple[int, int] | None]] = {
    **dict.fromkeys(["rgb24", "bgr24"], (3, None)),
    **dict.fromkeys(["rgb0", "bgr0", "rgba", "bgra"], (4, None)),
    **dict.fromkeys(["gray16le", "yuyv422", "uyvy422"], (2, None)),
    **dict.fromkeys(["nv12", "nv21", "yuv420p"], (1, (1, 1))),
    "yuv422p": (1, (1, 0)),
    "yuv444p": (1, (0, 0)),
    "gray": (1, None),
}
_REVERSED = {"rgb24": "bgr24", "bgr24": "rgb24"}


def describe(
    frame: Any, format: str | None, size: tuple[int, int] | None, stride: int | None
) -> tuple[NDArray[Any], dict[str, Any]]:
    """The array to copy, and the packet's `frame` key, which must not be changed."""
    is_bytes = isinstance(frame, (bytes, bytearray))
    pixels = np.frombuffer(frame, np.uint8) if is_bytes else np.asarray(frame)
    if format in _REVERSED and pixels.ndim == 3 and pixels.strides[2] < 0:
        # `frame[..., ::-1]` would be copied a byte at a time.
        pixels, format = pixels[..., ::-1], _REVERSED[format]
    size = None if size is None else (int(size[0]), int(size[1]))
    return pixels, _layout(pixels.shape, pixels.dtype, format, size, stride)


@functools.lru_cache(maxsize=8)
def _layout(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    format: str | None,
    size: tuple[int, int] | None,
    stride: int | None,
) -> dict[str, Any]:
    format = format.lower() if format else _grey_format(shape, dtype)
    if format not in _FORMATS:
        raise ValueError(f"unknown pixel format {format!r}; use one of {', '.join(_FORMATS)}")
    depth, chroma = _FORMATS[format]
    if dtype != np.uint8 and (format, dtype) != ("gray16le", np.dtype("<u2")):
        raise ValueError(f"a {format} frame has bytes, not {dtype}; send it unscaled")
    has_rows = len(shape) == 2 or (len(shape) == 3 and chroma is None)
    pixel_bytes = math.prod(shape[2:]) * dtype.itemsize
    if has_rows and len(shape) == 3 and pixel_bytes != depth:
        raise ValueError(f"shape {shape} is not height x width x {depth}, as {format} is")
    if size is None:
        if not has_rows or pixel_bytes != depth:
            raise ValueError(f"shape {shape} does not tell the frame's size; give size=(w, h)")
        # Planes lie one below the other, as OpenCV and picamera2 have them.
        share = 1 << sum(chroma or ())
        size = shape[1], shape[0] * share // (share + 2) if chroma else shape[0]

    width, height = size
    if not (0 < width <= _MAX_SIDE and 0 < height <= _MAX_SIDE):
        raise ValueError(f"{width}x{height} is outside the limit of 1 to {_MAX_SIDE} pixels a side")
    stride = max(int(stride or (shape[1] * pixel_bytes if has_rows else 0)), width * depth)
    actual, expected = math.prod(shape) * dtype.itemsize, stride * height
    if chroma:
        expected += 2 * -(-stride >> chroma[0]) * -(-height >> chroma[1])
    if actual != expected:
        raise ValueError(
            f"the frame has {actual} bytes, where {width}x{height}:{format} "
            f"with a stride of {stride} has {expected}"
        )
    return {"width": width, "height": height, "format": format, "stride": stride}


def _grey_format(shape: tuple[int, ...], dtype: np.dtype[Any]) -> str:
    if len(shape) == 2 or shape[2:] == (1,):
        return "gray16le" if dtype.itemsize == 2 else "gray"
    raise ValueError('say the order of the frame\'s bytes, such as format="bgr24" for OpenCV')
