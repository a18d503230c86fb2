"""What a send costs the app from Python and from C, and what it costs the agent behind the socket."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from footage import FULL_HD, SMALL, UHD, VGA, Pixels, Size, clip, save
from harness import ROOT, Bench, build, children_time, execute, last_json, micros, row, table, time_a_frame

sys.path.insert(0, str(ROOT / "clients/python/src"))
from lenswatch import Sender

# Each size, and the seconds between two sends. A width of 0 stands for no frame.
PAUSES = {Size(0, 0): 0.002, SMALL: 0.002, VGA: 0.002, FULL_HD: 0.005, UHD: 0.015}
SENDS, CLIP = 300, 6
LOGITS = np.array([9] + [0] * 999, np.float32)


def from_python(frames: Pixels, pause: float, socket: Path) -> list[float]:
    times, buffer = [], frames[0].copy()
    with Sender(socket, format="rgb24") as sender:
        for index in range(SENDS):
            buffer[:] = frames[index % CLIP]
            start = time.thread_time()
            if sender.send(buffer if buffer.size else None, logits=LOGITS):
                times.append(time.thread_time() - start)
            time.sleep(pause)
    return times


def from_c(program: Path, source: Path, size: Size, pause: float, socket: Path) -> list[float]:
    return [float(line) for line in execute(program, socket, source, *size, SENDS, int(1e6 * pause)).split()]


def serve(bench: Bench, stored: Path, app: Callable[[Path], list[float]]) -> tuple[float, float]:
    """The median time of the app's sends, and the agent's mean time for one, with its start."""
    socket = bench.scratch / "feed.sock"
    command = [bench.binary, "run", f"unix:{socket}", "--baseline", stored, "--json", "--quiet"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as agent:
        try:
            while not socket.exists():
                assert agent.poll() is None, "the agent has ended"
                time.sleep(0.01)
            times = app(socket)
            time.sleep(0.1)
        finally:
            before = children_time()
            agent.terminate()
        summary = last_json(agent.communicate()[0])
    socket.unlink(missing_ok=True)
    # A busy machine makes the agent skip some.
    assert SENDS / 2 < summary["frames"] <= len(times) and not summary["active"], f"{len(times)} sent: {summary}"
    return statistics.median(times), (children_time() - before) / summary["frames"]


def run(bench: Bench) -> None:
    folder, program = ROOT / "clients/c", bench.scratch / "send"
    library = build("lenswatch_c", "--release", "--manifest-path", folder / "Cargo.toml")
    execute("cc", "-O2", "-I", folder / "include", ROOT / "benches/send.c", library, "-lm", "-o", program)
    logits, stored = bench.scratch / "logits.npy", bench.scratch / "clients.lwb"
    np.save(logits, np.tile(LOGITS, (CLIP, 1)))

    table("One send with 1,000 logits, µs", "Frame", "From Python", "From C", "A bare copy", "In the agent")
    for size, pause in PAUSES.items():
        frames = clip(bench, size, CLIP) if size.width else np.empty((CLIP, 0), np.uint8)
        source = save(frames, bench.scratch / "frames.rgb")
        pictures = (source, "--raw", size.raw()) if size.width else ()
        bench.call("baseline", *pictures, "--logits", logits, "--fps", 10, "-o", stored)
        python, _ = serve(bench, stored, partial(from_python, frames, pause))
        c, agent = serve(bench, stored, partial(from_c, program, source, size, pause))
        copy = time_a_frame(partial(np.copyto, frames[0].copy()), frames)
        row(str(size) if size.width else "none", *micros([python, c, copy, agent]))
