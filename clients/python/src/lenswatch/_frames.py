"""Tells a frame's layout from its array."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SIDE = 16_384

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
    """The array to copy, and the packet's `frame` key."""
    is_bytes = isinstance(frame, (bytes, bytearray))
    pixels = np.frombuffer(frame, np.uint8) if is_bytes else np.asarray(frame)
    format = format.lower() if format else _grey_format(pixels)
    if format not in _FORMATS:
        raise ValueError(f"unknown pixel format {format!r}; use one of {', '.join(_FORMATS)}")
    depth, chroma = _FORMATS[format]
    if pixels.dtype != np.uint8 and (format, pixels.dtype) != ("gray16le", np.dtype("<u2")):
        raise ValueError(f"a {format} frame has bytes, not {pixels.dtype}; send it unscaled")
    if pixels.ndim == 3 and chroma is None and pixels.shape[2] * pixels.itemsize != depth:
        raise ValueError(f"shape {pixels.shape} is not height x width x {depth}, as {format} is")
    if pixels.ndim == 3 and pixels.strides[2] < 0 and format in _REVERSED:
        # `frame[..., ::-1]` would be copied a byte at a time.
        pixels, format = pixels[..., ::-1], _REVERSED[format]

    width, height = map(int, size or _size(pixels, depth, chroma))
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"{width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side")
    if stride is None:
        has_rows = pixels.ndim == 2 or (pixels.ndim == 3 and chroma is None)
        stride = pixels[0].nbytes if has_rows else width * depth
    expected = stride * height
    if chroma:
        expected += 2 * -(-stride >> chroma[0]) * -(-height >> chroma[1])
    if pixels.nbytes != expected or stride < width * depth:
        raise ValueError(
            f"the frame has {pixels.nbytes} bytes, where {width}x{height}:{format} "
            f"with a stride of {max(stride, width * depth)} has {expected}"
        )
    return pixels, {"width": width, "height": height, "format": format, "stride": int(stride)}


def _grey_format(pixels: NDArray[Any]) -> str:
    if pixels.ndim == 2 or pixels.shape[2:] == (1,):
        return "gray16le" if pixels.itemsize == 2 else "gray"
    raise ValueError('say the order of the frame\'s bytes, such as format="bgr24" for OpenCV')


def _size(pixels: NDArray[Any], depth: int, chroma: tuple[int, int] | None) -> tuple[int, int]:
    if pixels.ndim == 3 and chroma is None:
        return pixels.shape[1], pixels.shape[0]
    if pixels.ndim == 2 and chroma:
        # The planes lie one below the other, as OpenCV and picamera2 have them.
        share = 1 << sum(chroma)
        return pixels.shape[1], pixels.shape[0] * share // (share + 2)
    if pixels.ndim == 2 and pixels.itemsize == depth:
        return pixels.shape[1], pixels.shape[0]
    raise ValueError(f"shape {pixels.shape} does not tell the frame's size; give size=(w, h)")
