"""The frame path in process: every format and size, beside OpenCV, VigilCV and a bare read."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from footage import FULL_HD, SMALL, UHD, VGA, Pixels, Size, clip, convert, save
from harness import Bench, build_release, execute, last_json, micros, row, table, time_a_frame
from vigilcv.core.heuristics import inspect_image_quality
from vigilcv.core.moments import extract_spatial_color_moments

LENGTHS = {SMALL: 60, VGA: 24, FULL_HD: 6, UHD: 3}
RGB = ("rgb24", "bgr24", "rgb0", "bgr0", "rgba", "bgra")
GREY = ("gray", "gray16le")
YUV = ("nv12", "nv21", "yuv420p", "yuv422p", "yuv444p", "yuyv422", "uyvy422")


def opencv_moments(frame: Pixels) -> list[Any]:
    height, width = frame.shape[:2]
    ys, xs = ([side // 3 * edge + min(edge, side % 3) for edge in range(4)] for side in (height, width))
    return [cv2.meanStdDev(frame[ys[y] : ys[y + 1], xs[x] : xs[x + 1]]) for y in range(3) for x in range(3)]


def opencv_path(frame: Pixels) -> None:
    """The moments, the sharpness and the histogram of luma. It judges none of them."""
    opencv_moments(frame)
    luma = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    cv2.meanStdDev(cv2.Laplacian(luma, cv2.CV_16S))
    cv2.calcHist([luma], [0], None, [256], [0, 256])


def vigilcv_path(frame: Pixels) -> None:
    assert len(extract_spatial_color_moments(frame)) == 54
    assert not inspect_image_quality(frame).is_corrupt


def time_format(program: Path, source: Path, first: Pixels, size: Size, name: str) -> dict[str, float]:
    converted = convert(source, size, source.with_suffix(".converted"), "-f", "rawvideo", "-pix_fmt", name)
    result = last_json(execute(program, converted, size.raw(name)))
    if name in GREY:
        first = cv2.cvtColor(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    expected = np.array(opencv_moments(first))[..., 0].transpose(0, 2, 1).ravel() / 255
    # A conversion rounds, and YUV drops fine colour.
    error = np.abs(expected - result["moments"]).max()
    assert error < (1e-5 if name in RGB else 0.01), f"the moments of {size.raw(name)} are {error} off"
    assert result["events"] == 0, f"{size.raw(name)} raised an alert against its own baseline"
    return dict(result["seconds"])


def run(bench: Bench) -> None:
    program = build_release("frame")
    ours: dict[str, list[dict[str, float]]] = {name: [] for name in RGB + GREY + YUV}
    peers = []
    for size, length in LENGTHS.items():
        frames = clip(bench, size, length)
        source = save(frames, bench.scratch / "frames.rgb")
        for name, times in ours.items():
            times.append(time_format(program, source, frames[0], size, name))
        peers.append([time_a_frame(peer, frames) for peer in (opencv_moments, opencv_path, vigilcv_path)])

    moments, path, vigilcv = np.array(peers).T
    rgb = {part: np.array([times[part] for times in ours["rgb24"]]) for part in ours["rgb24"][0]}
    table("One RGB frame, µs", "", *map(str, LENGTHS))
    row("A bare read", *micros(rgb["read"]))
    row("The 54 moments", *micros(rgb["moments"]))
    row("The whole fingerprint", *micros(rgb["scan"]))
    row("The frame path: fingerprint and monitor", *micros(rgb["path"]))
    row("OpenCV: moments", *micros(moments))
    row("OpenCV: moments, sharpness and histogram", *micros(path))
    row("VigilCV: fingerprint and gates", *micros(vigilcv))
    row("Moments, times as fast as OpenCV", *moments / rgb["moments"])
    row("Frame path, times as fast as OpenCV", *path / rgb["path"])
    row("Frame path, times as fast as VigilCV", *vigilcv / rgb["path"])

    table("The frame path by pixel format, µs", "Format", *map(str, LENGTHS), "Most against rgb24")
    for name, times in ours.items():
        seconds = np.array([each["path"] for each in times])
        row(name, *micros(seconds), f"{(seconds / rgb['path']).max():.2f}")
