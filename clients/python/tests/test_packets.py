"""What the sender makes of the arrays that apps have."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from conftest import Receiver

from lenswatch import Sender

PIXELS = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)


@pytest.mark.parametrize(
    ("frame", "options", "layout"),
    [
        (PIXELS, {"format": "bgr24"}, (8, 6, "bgr24", 24)),
        (PIXELS[1:5, 2:7], {"format": "rgb24"}, (5, 4, "rgb24", 15)),
        (PIXELS[..., 0], {}, (8, 6, "gray", 8)),
        (PIXELS[..., 0].astype(np.uint16), {}, (8, 6, "gray16le", 16)),
        (PIXELS[..., :2], {"format": "yuyv422"}, (8, 6, "yuyv422", 16)),
        (PIXELS[..., 0], {"format": "nv12"}, (8, 4, "nv12", 8)),
        (PIXELS[..., 0], {"format": "yuv420p", "size": (6, 4)}, (6, 4, "yuv420p", 8)),
        (PIXELS.tobytes(), {"format": "rgb24", "size": (7, 6), "stride": 24}, (7, 6, "rgb24", 24)),
    ],
)
def test_a_frame_arrives_with_its_layout(
    receiver: Receiver, frame: Any, options: dict[str, Any], layout: tuple[object, ...]
) -> None:
    with Sender(receiver.path) as sender:
        assert sender.send(frame, **options), sender.last_error
        header, _, pixels = receiver.take()
    assert tuple(header["frame"].values()) == layout
    assert pixels == (frame if isinstance(frame, bytes) else frame.tobytes())


def test_reversed_channels_are_sent_under_the_other_name(receiver: Receiver) -> None:
    with Sender(receiver.path, format="rgb24") as sender:
        sender.send(PIXELS[..., ::-1])
        header, _, pixels = receiver.take()
    assert (header["frame"]["format"], pixels) == ("bgr24", PIXELS.tobytes())


def test_class_names_are_sent_once_and_the_other_names_each_time(receiver: Receiver) -> None:
    with Sender(receiver.path, model_id="v2", class_names={1: "dog", 0: "cat"}) as sender:
        sender.send(logits=np.array([[1.0, 2.0]]), embedding=[3], variances=(4, 5))
        sender.send(probabilities=[0.5, 0.5], context="cans")
    first, numbers, _ = receiver.take()
    assert (first["class_names"], numbers) == (["cat", "dog"], [1, 2, 3, 4, 5])
    second = {"scale": "probabilities", "scores": 2, "model_id": "v2", "context": "cans"}
    assert receiver.take()[0] == second


@pytest.mark.parametrize(
    "boxes",
    [
        [{"class": 3, "score": 0.5, "box": [10, 20, 5, 6]}],
        np.array([[3, 0.5, 10, 20, 5, 6]]),
        SimpleNamespace(xyxy=None, data=np.array([[10, 20, 15, 26, 99, 0.5, 3]], np.float32)),
    ],
)
def test_boxes_are_taken_in_each_form(receiver: Receiver, boxes: Any) -> None:
    with Sender(receiver.path) as sender:
        sender.send(detections=boxes)
        sender.send(detections=[])
    assert receiver.take()[:2] == ({"detections": 1}, [3, 0.5, 10, 20, 5, 6])
    assert receiver.take()[:2] == ({"detections": 0}, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frame": PIXELS}, "bgr24"),
        ({"frame": PIXELS / 255, "format": "rgb24"}, "float64"),
        ({"frame": PIXELS.transpose(2, 0, 1), "format": "rgb24"}, "(3, 6, 8)"),
        ({"frame": PIXELS, "format": "RGB888"}, "rgb888"),
        ({"frame": b"12345", "format": "nv12", "size": (2, 2)}, "5 bytes"),
        ({"logits": np.zeros((2, 3))}, "batch"),
        ({"logits": "oops"}, "oops"),
        ({"detections": [[10, 20, 15, 26, 0.5, 3]]}, "class, score"),
        ({}, "neither"),
    ],
)
def test_a_mistake_is_logged_once_and_never_raised(
    receiver: Receiver, caplog: pytest.LogCaptureFixture, arguments: dict[str, Any], cause: str
) -> None:
    with Sender(receiver.path) as sender:
        assert [sender.send(**arguments) for _ in range(3)] == [False] * 3
        assert sender.dropped == 3 and len(caplog.records) == 1 and cause in caplog.text
        assert sender.send(logits=[1])
