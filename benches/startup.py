"""From the agent's start to its first frame."""

import time
from functools import partial

from footage import VGA, clip, save
from harness import Bench, best_time, build, execute, last_json, millis, row, table


def run(bench: Bench) -> None:
    slim = bench.slim or build("lenswatch", "--profile", "device", "--no-default-features", "--features", "agent")
    frames, stored = clip(bench, VGA, 60), bench.scratch / "startup.lwb"
    raw = ("--raw", VGA.raw(), "--fps", 10)
    bench.call("baseline", save(frames, bench.scratch / "frames.rgb", 10), *raw, "-o", stored)
    command = ("run", save(frames[:1], bench.scratch / "one.rgb"), *raw, "--baseline", stored, "--json")

    table("Starting, judging one VGA frame and ending, ms by the clock", "Build", "Alone", "With `--state-dir`")
    for name, binary in (("slim", slim), ("full", bench.binary)):
        times = []
        for options in ((), ("--state-dir", bench.scratch / name)):
            seconds, output = best_time(partial(execute, binary, *command, *options), time.perf_counter, rounds=20)
            assert last_json(output)["frames"] == 1, output
            times.append(seconds)
        row(name, *millis(times))
