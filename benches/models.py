"""`run --model` beside onnxruntime on one thread."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import networks
import numpy as np
import onnxruntime
from footage import VGA, Pixels, clip, save
from harness import ROOT, Bench, best_time, micros, millis, row, table, time_a_frame

CLIP, REPEATS = 30, 5


def load(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def infer(session: Any, frame: Pixels) -> Any:
    """The logits, from a frame that is resized and scaled as lenswatch does by default."""
    (picture,) = session.get_inputs()
    height, width = picture.shape[2:]
    return session.run(None, {picture.name: cv2.dnn.blobFromImage(frame, 1 / 255, (width, height))})[0][0]


def confidence(bench: Bench, stored: Path) -> float:
    """The mean of the largest probability over a baseline's reference."""
    return float(bench.call("inspect", stored)["normals"][0]["confidence"])


def run(bench: Bench) -> None:
    models = [ROOT / "models/flanges.onnx", networks.resnet(bench.scratch), networks.mobilenet(bench.scratch)]
    frames, raw = clip(bench, VGA, CLIP), ("--raw", VGA.raw(), "--fps", 10)
    one = save(frames[:1], bench.scratch / "one.rgb")
    many = save(frames, bench.scratch / "frames.rgb", REPEATS)
    stored, logits = bench.scratch / "model.lwb", bench.scratch / "logits.npy"

    columns = ("A frame, µs", "onnxruntime", "Times as long", "Start, ms", "onnxruntime's load")
    table("`run --model` on VGA frames", "Model", *columns)
    for model in [bench.model] if bench.model else models:
        loading, session = best_time(partial(load, model), time.process_time)
        peer = time_a_frame(partial(infer, session), frames)
        np.save(logits, [infer(session, frame) for frame in frames] * REPEATS)
        bench.call("baseline", many, *raw, "--logits", logits, "-o", stored)
        expected = confidence(bench, stored)
        bench.call("baseline", many, *raw, "--model", model, "-o", stored)
        assert np.isclose(confidence(bench, stored), expected, rtol=0.02), f"{model.name} answers otherwise"

        options = (*raw, "--model", model, "--baseline", stored)
        start, _ = best_time(partial(bench.call, "run", one, *options))
        whole, summary = best_time(partial(bench.call, "run", many, *options), rounds=2)
        assert (summary["frames"], summary["active"]) == (CLIP * REPEATS, []), f"{model.name}: {summary}"
        ours = (whole - start) / (CLIP * REPEATS - 1)
        row(model.stem, *micros([ours, peer]), ours / peer, *millis([start, loading]))
