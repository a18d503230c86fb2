"""Frames to measure on: the user's video, or a rendered scene."""

from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from harness import Bench, execute
from numpy.typing import NDArray

Pixels = NDArray[Any]


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}×{self.height}"

    def raw(self, pixel_format: str = "rgb24") -> str:
        return f"{self.width}x{self.height}:{pixel_format}"


SMALL, VGA, FULL_HD, UHD = Size(224, 224), Size(640, 480), Size(1920, 1080), Size(3840, 2160)


def clip(bench: Bench, size: Size, length: int) -> Pixels:
    """`length` RGB frames."""
    frames = cycle(decoded(bench.footage, size)) if bench.footage else rendered(size)
    return np.stack(list(islice(frames, length)))


def decoded(path: Path, size: Size) -> Iterator[Pixels]:
    video = cv2.VideoCapture(str(path))
    assert video.isOpened(), f"OpenCV cannot read {path}"
    while (frame := video.read()[1]) is not None:
        yield cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2RGB)


def rendered(size: Size) -> Iterator[Pixels]:
    """A fixed camera's view of boxes with texture at every scale, passers-by and sensor noise."""
    rng = np.random.default_rng(1)

    def draw_box(picture: Pixels, largest: float) -> None:
        corner = rng.random(2) * size
        corners = np.array([corner, corner + rng.random(2) * largest * np.array(size)], int).tolist()
        cv2.rectangle(picture, corners[0], corners[1], (rng.uniform(50, 170) + rng.uniform(0, 40, 3)).tolist(), -1)

    backdrop = np.full((size.height, size.width, 3), 120, np.float32)
    for index in range(400):
        draw_box(backdrop, 0.3 if index < 40 else 0.06)
    for scale in (2, 4, 8, 16, 32):
        texture = rng.standard_normal((size.height // scale, size.width // scale), np.float32)
        backdrop += 4 * cv2.resize(texture, size)[..., None]
    still = cv2.GaussianBlur(backdrop, (3, 3), 0.6).clip(0, 250).astype(np.uint8)
    noise = rng.integers(0, 5, 2 * still.size, np.uint8)
    for _ in count():
        frame = still.copy()
        draw_box(frame, 0.15)
        yield frame + noise[rng.integers(still.size) :][: still.size].reshape(still.shape)


def save(frames: Pixels, path: Path, repeats: int = 1) -> Path:
    """Writes raw RGB."""
    with path.open("wb") as file:
        for _ in range(repeats):
            frames.tofile(file)
    return path


def convert(source: Path, size: Size, target: Path, *options: object) -> Path:
    """Has ffmpeg turn raw RGB into something else."""
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size.width}x{size.height}", "-r", 10)
    execute("ffmpeg", "-v", "error", "-y", *raw, "-i", source, *options, target)
    return target
