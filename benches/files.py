"""Whole commands on JPEG folders, video and raw files, beside VigilCV's and beside decoding alone."""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
from footage import FULL_HD, SMALL, VGA, Pixels, clip, convert, save
from harness import Bench, best_time, execute, millis, row, table

FOLDERS = ((SMALL, 100), (SMALL, 1000), (VGA, 100), (VGA, 1000), (FULL_HD, 100))
VIDEOS = ((VGA, 300), (VGA, 3000), (FULL_HD, 300))
RAW_FILES = ((SMALL, 600), (SMALL, 6000), (VGA, 600), (FULL_HD, 120))
# Longer inputs repeat so many frames.
CLIP = 60
VIGILCV = (sys.executable, "-m", "vigilcv.cli")


def darkened(frames: Pixels) -> Pixels:
    """What `drift` must notice."""
    return frames // 2


def time_commands(bench: Bench, healthy: Path, dark: Path, length: int, *options: object) -> list[float]:
    """Of `baseline`, `run` and `drift`."""
    stored = bench.scratch / "files.lwb"
    learning, _ = best_time(lambda: bench.call("baseline", healthy, *options, "-o", stored))
    watching, summary = best_time(lambda: bench.call("run", healthy, *options, "--baseline", stored))
    assert (summary["frames"], summary["active"]) == (length, []), f"run on {healthy}: {summary}"
    testing, result = best_time(lambda: bench.call("drift", dark, *options, "--baseline", stored))
    assert result["is_drifted"] and result["query_n"] == length, f"drift on {dark}"
    return [learning, watching, testing]


def write_jpegs(frames: Pixels, folder: Path, length: int) -> Path:
    folder.mkdir()
    quality = (cv2.IMWRITE_JPEG_QUALITY, 90)
    files = [cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), quality)[1] for frame in frames]
    for index in range(length):
        files[index % len(files)].tofile(folder / f"{index}.jpg")
    return folder


def time_vigilcv(healthy: Path, dark: Path) -> list[float]:
    stored = healthy.with_suffix(".npz")
    learning, _ = best_time(lambda: execute(*VIGILCV, "baseline", healthy, stored))
    testing, report = best_time(lambda: execute(*VIGILCV, "drift", dark, "--baseline", stored))
    assert "DRIFT DETECTED" in report, report
    return [learning, testing]


def time_imread(folder: Path) -> float:
    seconds, read = best_time(
        lambda: [cv2.imread(str(file)) is not None for file in folder.iterdir()], time.process_time
    )
    assert all(read)
    return seconds


def folders(bench: Bench) -> None:
    ours, theirs = ("`baseline`", "`run`", "`drift`"), ("VigilCV `baseline`", "VigilCV `drift`")
    table("A JPEG folder, ms", "Images", *ours, "OpenCV's `imread` alone", *theirs, "Times as fast")
    for size, length in FOLDERS:
        frames = clip(bench, size, CLIP)
        healthy = write_jpegs(frames, bench.scratch / f"healthy-{size.width}-{length}", length)
        dark = write_jpegs(darkened(frames), bench.scratch / f"dark-{size.width}-{length}", length)
        times, peer = time_commands(bench, healthy, dark, length), time_vigilcv(healthy, dark)
        ratios = f"{peer[0] / times[0]:.1f}, {peer[1] / times[2]:.1f}"
        row(f"{length:,} of {size}", *millis([*times, time_imread(healthy), *peer]), ratios)


def streams(bench: Bench) -> None:
    table("A video or a raw file, ms", "Frames", "`baseline`", "`run`", "`drift`", "ffmpeg or `dd` alone")
    for size, length in VIDEOS:
        frames, videos = clip(bench, size, CLIP), []
        for name, pictures in (("healthy", frames), ("dark", darkened(frames))):
            raw = save(pictures, bench.scratch / "frames.rgb")
            h264 = ("-c:v", "libx264", "-preset", "superfast", "-pix_fmt", "yuv420p")
            once = convert(raw, size, bench.scratch / "once.mp4", *h264)
            videos.append(bench.scratch / f"{name}.mp4")
            execute("ffmpeg", "-y", "-stream_loop", length // CLIP - 1, "-i", once, "-c", "copy", videos[-1])
        healthy, dark = videos
        decoding, _ = best_time(partial(execute, "ffmpeg", "-i", healthy, "-f", "null", "-"))
        row(f"{length:,} of {size}, H.264", *millis([*time_commands(bench, healthy, dark, length), decoding]))
    for size, length in RAW_FILES:
        frames = clip(bench, size, CLIP)
        healthy = save(frames, bench.scratch / "healthy.rgb", length // CLIP)
        dark = save(darkened(frames), bench.scratch / "dark.rgb", length // CLIP)
        times = time_commands(bench, healthy, dark, length, "--raw", size.raw(), "--fps", 10)
        reading, _ = best_time(partial(execute, "dd", f"if={healthy}", "of=/dev/null", f"bs={frames[0].size}"))
        row(f"{length:,} of {size}, rgb24", *millis([*times, reading]))
